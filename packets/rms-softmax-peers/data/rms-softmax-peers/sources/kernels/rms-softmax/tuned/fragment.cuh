// One thread's share of a row, held in registers from the load of x to the store of y.
#pragma once

#include "../problem.cuh"
#include "readers.cuh"

namespace rms_softmax {

constexpr int line_floats = 32;  // in a cache line

// Holds `Count` vectors; each run of `Lanes` threads takes one contiguous piece of the row. The first vector is the
// first that is aligned to `Align` floats. Each element before it, or after the last whole vector, goes to one of the
// team's first threads, so a team needs Align + vector_width - 2 threads or more. `Full` promises that the row fills
// every fragment exactly.
template <int Count, bool Full = false, int Lanes = warp_lanes, int Align = line_floats>
class Fragment {
 public:
  static constexpr int vectors = Count;
  static constexpr bool full = Full;
  static constexpr size_t shared_bytes = 0;  // of a thread

  Fragment() = default;

  // `rank` numbers the threads that share the row. Past the last row a fragment is empty.
  __device__ Fragment(const Problem& p, int row, int rank) {
    const int64_t row_start = p.row_start(row);
    const int cols = Full || row < p.rows ? p.cols : 0;
    const int head = Full ? 0 : min(static_cast<int>(-row_start & (Align - 1)), cols);
    const int whole = (cols - head) / vector_width;
    const int lane = rank & (Lanes - 1);
    const int first = (rank - lane) * Count + lane;
    const int first_col = head + first * vector_width;
    start_ = row_start + first_col;
    remaining_ = whole - first;
    has_edge_ = !Full && rank < cols - whole * vector_width;
    edge_offset_ = (rank < head ? rank : rank + whole * vector_width) - first_col;
  }

  // `Part` of a full fragment's vectors, from the `first` on, as a fragment of their own.
  template <int Part>
  __device__ Fragment<Part, true> part(int first) const {
    static_assert(Full && Lanes == warp_lanes);
    Fragment<Part, true> part;
    part.start_ = start_ + first * Lanes * vector_width;
    part.has_edge_ = false;
    return part;
  }

  template <class Reader = PlainReader>
  __device__ void load(const float* x, Reader reader = {}) {
    const Vector* source = vectors_of(x);
    each_vector([&](int i) { vectors_[i] = reader.read(source + i * Lanes); });
    load_edge(x);
  }

  __device__ void load_edge(const float* x) {
    if (has_edge_) edge_ = x[start_ + edge_offset_];
  }

  // Starts to copy the vectors into shared memory, `stride` apart, as one group of asynchronous copies.
  template <class Reader = PlainReader>
  __device__ void stage(const float* x, Vector* staging, int stride, Reader reader = {}) const {
    const Vector* source = vectors_of(x);
    each_vector([&](int i) { reader.stage(staging + i * stride, source + i * Lanes); });
    __pipeline_commit();
  }

  __device__ void load_staged(const Vector* staging, int stride) {
    each_vector([&](int i) { vectors_[i] = staging[i * stride]; });
  }

  __device__ void save_staged(Vector* staging, int stride) const {
    each_vector([&](int i) { staging[i * stride] = vectors_[i]; });
  }

  __device__ Stats stats() {
    return fold<Stats>([](float x) { return Stats::of(x); });
  }

  // Replaces the elements by their exponentials, and returns the sum.
  __device__ Sum exponentiate(Exponential exponential) {
    return fold<Sum>([=](float& x) { return Sum{x = exponential(x)}; });
  }

  // The stores are marked as streaming: nothing here reads y again.
  __device__ void store_scaled(float* y, float factor) const {
    float* first = y + start_;
    each_vector([&](int i) {
      const float* e = vectors_[i].at;
      __stcs(reinterpret_cast<float4*>(first) + i * Lanes,
             {e[0] * factor, e[1] * factor, e[2] * factor, e[3] * factor});
    });
    if (has_edge_) first[edge_offset_] = edge_ * factor;
  }

 private:
  template <int, bool, int, int>
  friend class Fragment;

  __device__ const Vector* vectors_of(const float* x) const { return reinterpret_cast<const Vector*>(x + start_); }

  __device__ bool holds(int i) const { return Full || i * Lanes < remaining_; }

  template <class Visit>
  __device__ void each_vector(Visit visit) const {
#pragma unroll
    for (int i = 0; i < Count; i++)
      if (holds(i)) visit(i);
  }

  template <class T, class Visit>
  __device__ T fold(Visit visit) {
    T total = has_edge_ ? visit(edge_) : T::identity();
#pragma unroll
    for (int i = 0; i < Count; i++) {
      if (!holds(i)) break;
      total = total.merge(merge_tree<vector_width>([&](int k) { return visit(vectors_[i].at[k]); }));
    }
    return total;
  }

  Vector vectors_[Count];
  float edge_;
  int64_t start_;    // of the first vector, in the tensor
  int edge_offset_;  // from `start_`
  int remaining_;    // vectors from this thread's first to the end of the row
  bool has_edge_;
};

}  // namespace rms_softmax
