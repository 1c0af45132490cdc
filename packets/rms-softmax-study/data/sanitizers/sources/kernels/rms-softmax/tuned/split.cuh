// A thread's share of a row that is more than its registers hold, so that an SM has more rows in flight.
#pragma once

#include "fragment.cuh"

namespace rms_softmax {

// Does what a Fragment does. `Held` vectors stay in registers, and `Parked` more in dynamic shared memory, which pass
// through registers a chunk at a time. The row fills every share of the team's threads exactly.
template <int Held, int Parked>
class SplitFragment {
 public:
  static constexpr int vectors = Held + Parked;
  static constexpr bool full = true;
  static constexpr size_t shared_bytes = Parked * sizeof(Vector);  // of a thread

  __device__ SplitFragment(const Problem& p, int row, int rank)
      : whole_(p, row, rank), held_(whole_.template part<Held>(0)) {}

  __device__ void load(const float* x, HintingReader reader) {
    each_chunk([&](Chunk chunk, Vector* parked) { chunk.stage(x, parked, warp_lanes, reader); });
    held_.load(x, reader);
  }

  __device__ Stats stats() {
    Stats total = held_.stats();
    __pipeline_wait_prior(0);
    each_loaded_chunk([&](Chunk chunk, Vector*) { total = total.merge(chunk.stats()); });
    return total;
  }

  __device__ Sum exponentiate(Exponential exponential) {
    Sum total = held_.exponentiate(exponential);
    each_loaded_chunk([&](Chunk chunk, Vector* parked) {
      total = total.merge(chunk.exponentiate(exponential));
      chunk.save_staged(parked, warp_lanes);
    });
    return total;
  }

  __device__ void store_scaled(float* y, float factor) const {
    held_.store_scaled(y, factor);
    each_loaded_chunk([&](Chunk chunk, Vector*) { chunk.store_scaled(y, factor); });
  }

 private:
  static constexpr int chunk_vectors = 2;
  using Chunk = Fragment<chunk_vectors, true>;

  template <class Visit>
  __device__ void each_chunk(Visit visit) const {
    const unsigned lane = threadIdx.x % warp_lanes;
    Vector* own = staging_area() + (threadIdx.x - lane) * Parked + lane;
#pragma unroll 1  // or the chunks would all be read at once, and spill
    for (int i = 0; i < Parked; i += chunk_vectors)
      visit(whole_.template part<chunk_vectors>(Held + i), own + i * warp_lanes);
  }

  template <class Visit>
  __device__ void each_loaded_chunk(Visit visit) const {
    each_chunk([&](Chunk chunk, Vector* parked) {
      chunk.load_staged(parked, warp_lanes);
      visit(chunk, parked);
    });
  }

  Fragment<vectors, true> whole_;  // only says where the parts lie, and is never loaded
  Fragment<Held, true> held_;
};

}  // namespace rms_softmax
