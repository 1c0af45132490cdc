// Several rows in flight in one cooperative grid. A row's two exchanges between blocks each take longer than its
// arithmetic, so a block holds a piece of `Stages` rows. Its workers take the rows through each phase in turn, while
// one courier warp for each stage makes the exchanges.
#pragma once

#include "fragment.cuh"
#include "teams.cuh"

namespace rms_softmax {

constexpr int pipeline_workers = 256;

// Tells the workers that a courier has written. A row uses it twice: phase 0 for the exponential, 1 for the reciprocal.
class Signal {
 public:
  __device__ void open(int senders) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(senders) : "memory");
  }
  __device__ void send() { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address()) : "memory"); }
  __device__ void await(int phase) const {
    uint32_t done;
    do {
#if __CUDA_ARCH__ >= 900
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
#else
      asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
#endif
                   : "=r"(done)
                   : "r"(address()), "r"(phase)
                   : "memory");
    } while (!done);
  }

 private:
  __device__ uint32_t address() const { return __cvta_generic_to_shared(&barrier_); }
  uint64_t barrier_;
};

// What the workers and one stage's courier hand to each other. The courier's results come once for each lane.
struct Handover {
  Stats stats[pipeline_workers];
  Sum sums[pipeline_workers];
  Exponential exponential[warp_lanes];
  float reciprocal[warp_lanes];
  Signal to_workers;
};

// The workers call a courier through a named barrier, which is quicker than a Signal. The way back cannot use one:
// Compute Sanitizer reports races across it.
constexpr int call_threads = pipeline_workers + warp_lanes;

__device__ inline void call_courier(int stage) {
  __syncwarp();
  asm volatile("bar.arrive %0, %1;" ::"r"(1 + stage), "n"(call_threads) : "memory");
}

__device__ inline void await_workers(int stage) {
  __syncwarp();
  asm volatile("bar.sync %0, %1;" ::"r"(1 + stage), "n"(call_threads) : "memory");
}

// With one stage, the grid goes on to further rows. A deeper pipeline is launched with a stage for every row.
template <int Stages>
__device__ bool has_row_after(const Problem& p, int first) {
  return Stages == 1 && first + gridDim.y < p.rows;
}

template <int Stages>
__device__ __forceinline__ void run_courier(const Problem& p, int stage, Handover& handover, Mailbox& mailbox) {
  const unsigned lane = threadIdx.x % warp_lanes;
  Courier courier(mailbox);
  const auto merge_row = [&](const auto* parts) {
    await_workers(stage);
    const auto part = [=](int warp) { return parts[warp * warp_lanes + lane]; };
    return courier.exchange(reduce_lanes(merge_tree<pipeline_workers / warp_lanes>(part)));
  };
  for (int first = blockIdx.y * Stages;; first += gridDim.y) {
    handover.exponential[lane] = Exponential::of(merge_row(handover.stats), p.cols);
    handover.to_workers.send();

    const float denominator = merge_row(handover.sums).value;
    handover.reciprocal[lane] = reciprocal(denominator);
    handover.to_workers.send();
    if (lane == 0 && blockIdx.x == 0 && first + stage < p.rows) p.report_denominator(first + stage, denominator);
    if (!has_row_after<Stages>(p, first)) return;
  }
}

template <int Count>
__device__ Vector* staging(int stage) {
  return staging_area() + stage * Count * pipeline_workers + threadIdx.x;
}

__device__ inline int worker_rank() { return blockIdx.x * pipeline_workers + threadIdx.x; }

// The order of the workers' steps. As they take a stage's statistics, they ask for the stage `Ahead` of it,
// exponentiate the one `ExpLag` behind it, and store the one `StoreLag` behind that. Writing y takes longest, so a deep
// pipeline should begin it early, and not ask for so much of x that its exchanges queue behind it.
template <int Ahead, int ExpLag, int StoreLag>
struct Lags {
  static constexpr int ahead = Ahead, exp_lag = ExpLag, store_lag = StoreLag;
};

// All statistics come first. An exchange lasts about as long as the exponentials of 16 vectors.
template <int Count, int Stages>
using InPhases = Lags<Stages, Stages - 1, 16 / Count>;

// x arrives through shared memory. Unlike plain loads, that lets the first stage start before the last has arrived,
// and the next row arrive while this one is in registers.
template <int Count, bool Full>
__device__ __forceinline__ void request_stages(const Problem& p, int first_row, int begin, int end) {
#pragma unroll
  for (int s = begin; s < end; s++)
    Fragment<Count, Full>(p, first_row + s, worker_rank()).stage(p.x, staging<Count>(s), pipeline_workers);
}

template <int Count, int Stages, class Order, bool Full>
__device__ __forceinline__ void run_worker(const Problem& p, Handover* handovers) {
  using Piece = Fragment<Count, Full>;
  const unsigned lane = threadIdx.x % warp_lanes;
  for (int first = blockIdx.y * Stages;; first += gridDim.y) {
    Piece pieces[Stages];
#pragma unroll
    for (int s = 0; s < Stages; s++) {
      pieces[s] = Piece(p, first + s, worker_rank());
      pieces[s].load_edge(p.x);
    }
#pragma unroll
    for (int step = 0; step < Stages + Order::exp_lag + Order::store_lag; step++) {
      if (const int s = step; s < Stages) {
        __pipeline_wait_prior(min(Order::ahead, Stages - s) - 1);
        if (const int next = s + Order::ahead; next < Stages) request_stages<Count, Full>(p, first, next, next + 1);
        pieces[s].load_staged(staging<Count>(s), pipeline_workers);
        handovers[s].stats[threadIdx.x] = pieces[s].stats();
        call_courier(s);
      }
      if (const int s = step - Order::exp_lag; s >= 0 && s < Stages) {
        handovers[s].to_workers.await(0);
        handovers[s].sums[threadIdx.x] = pieces[s].exponentiate(handovers[s].exponential[lane]);
        call_courier(s);
        if (has_row_after<Stages>(p, first)) request_stages<Count, Full>(p, first + gridDim.y, 0, 1);
      }
      if (const int s = step - Order::exp_lag - Order::store_lag; s >= 0) {
        handovers[s].to_workers.await(1);
        pieces[s].store_scaled(p.y, handovers[s].reciprocal[lane]);
      }
    }
    if (!has_row_after<Stages>(p, first)) return;
  }
}

template <int Count, int Stages, class Order, bool Full>
__global__ void __launch_bounds__(pipeline_workers + Stages * warp_lanes, Stages == 1 ? 3 : 1)
    pipelined_rows(Problem p, Means means) {
  __shared__ Handover handovers[Stages];
  // Negative in the workers.
  const int stage = static_cast<int>(threadIdx.x / warp_lanes) - pipeline_workers / warp_lanes;
  if (stage < 0) request_stages<Count, Full>(p, blockIdx.y * Stages, 0, Order::ahead);
  if (stage >= 0 && threadIdx.x % warp_lanes == 0) handovers[stage].to_workers.open(warp_lanes);
  __syncthreads();
  if (stage < 0) return run_worker<Count, Stages, Order, Full>(p, handovers);
  run_courier<Stages>(p, stage, handovers[stage], means.mailboxes[blockIdx.y * Stages + stage]);
}

}  // namespace rms_softmax
