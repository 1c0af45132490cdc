// A team is the threads that share one row. Each kind has `rank()` and `reduce(value)`, which gives every thread the
// merge over the team. A row takes two calls: one with Stats, then one with Sum.
#pragma once

#include "../problem.cuh"

namespace rms_softmax {

// A power of two of neighbouring lanes, or a block of that many threads.
template <int Threads>
struct FixedTeam {
  __device__ unsigned rank() const { return threadIdx.x; }
  template <class T>
  __device__ T reduce(T value) const {
    value = reduce_lanes(value, Threads);
    if constexpr (constexpr int warps = Threads / warp_lanes; warps > 1) {
      // Reading a few slots takes less time than more shuffles.
      __shared__ __align__(16) T slots[warps];
      if (threadIdx.x % warp_lanes == 0) slots[threadIdx.x / warp_lanes] = value;
      __syncthreads();
      value = merge_tree<warps>([](int warp) { return slots[warp]; });
    }
    return value;
  }
};

struct BlockTeam {
  __device__ unsigned rank() const { return threadIdx.x; }
  template <class T>
  __device__ T reduce(T value) const {
    __shared__ T slots[max_block_warps];
    return reduce_block(value, slots);
  }
};

// A partial result travels between blocks as one 64-bit word, with its sum in the low half.
template <class T>
__device__ uint64_t to_word(T value) {
  uint64_t word = 0;
  memcpy(&word, &value, sizeof value);
  return word;
}

template <class T>
__device__ T from_word(uint64_t word) {
  T value;
  memcpy(&value, &word, sizeof value);
  return value;
}

// The portable size. With more, Compute Sanitizer's synccheck reports a missing wait in each cluster's ninth block.
constexpr int max_cluster_blocks = 8;

#if __CUDA_ARCH__ >= 900

// The blocks of a cluster, for one row. Each block stores its partial result into the shared memory of all, and those
// stores themselves complete a barrier there.
class ClusterTeam {
 public:
  __device__ ClusterTeam() {
    if (threadIdx.x == 0) {
      open(inbox<Stats>());
      open(inbox<Sum>());
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  }

  __device__ unsigned rank() const { return __clusterRelativeBlockIdx().x * blockDim.x + threadIdx.x; }

  // No block may send before all inboxes are open. Call this once the loads of x are under way, which hide the wait.
  __device__ void await_inboxes() const { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  template <class T>
  __device__ T reduce(T value) const {
    __shared__ T slots[max_block_warps];
    Inbox& box = inbox<T>();
    const unsigned lane = threadIdx.x % warp_lanes;
    value = reduce_lanes(value);
    if (lane == 0) slots[threadIdx.x / warp_lanes] = value;
    __syncthreads();
    if (threadIdx.x < warp_lanes) {
      value = reduce_lanes(lane < blockDim.x / warp_lanes ? slots[lane] : T::identity());
      if (lane < blocks()) send(lane, box, to_word(value));
    }
    while (!is_full(box)) continue;
    const unsigned block = lane % max_cluster_blocks;
    return reduce_lanes(block < blocks() ? from_word<T>(box.words[block]) : T::identity(), max_cluster_blocks);
  }

 private:
  struct Inbox {
    uint64_t barrier;
    uint64_t words[max_cluster_blocks];
  };

  template <class T>
  __device__ static Inbox& inbox() {
    __shared__ Inbox own;
    return own;
  }
  __device__ static unsigned blocks() { return __clusterDim().x; }
  __device__ static uint32_t address(const uint64_t& shared) { return __cvta_generic_to_shared(&shared); }
  __device__ static uint32_t address_in(unsigned block, const uint64_t& shared) {
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address(shared)), "r"(block));
    return mapped;
  }

  __device__ static void open(Inbox& box) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1;"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address(box.barrier)),
        "r"(blocks() * unsigned{sizeof(uint64_t)})
        : "memory");
  }
  __device__ static void send(unsigned block, Inbox& box, uint64_t word) {
    const uint32_t slot = address_in(block, box.words[__clusterRelativeBlockIdx().x]);
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(slot),
                 "l"(word), "r"(address_in(block, box.barrier))
                 : "memory");
  }
  __device__ static bool is_full(const Inbox& box) {
    uint32_t full;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(full)
                 : "r"(address(box.barrier))
                 : "memory");
    return full;
  }
};

#endif

// Where the blocks along x of a cooperative grid post their partial results for one row.
struct Mailbox {
  static constexpr int max_blocks = 128;
  uint64_t stats[max_blocks];
  uint64_t sums[max_blocks];
};

// What a kernel is given besides the problem.
struct Means {
  Mailbox* mailboxes;
  int kept_rows;  // a cluster streams the rows after these through L2
};

// The one warp of each block that uses a mailbox. A partial result is a single word, so it needs no fence. Both sums
// are never negative, and their sign bit carries a parity that flips with each row: a word with the expected parity is
// fresh. The parity lives on in the mailbox from call to call. Exchanges alternate, so each is the barrier that frees
// the other's words.
class Courier {
 public:
  __device__ explicit Courier(Mailbox& mailbox) : mailbox_(mailbox), previous_(peek(mailbox.sums[blockIdx.x])) {}

  __device__ Stats exchange(Stats block) { return exchange(block, mailbox_.stats); }
  __device__ Sum exchange(Sum block) {
    const Sum row = exchange(block, mailbox_.sums);
    previous_ ^= parity_bit;
    return row;
  }

 private:
  static constexpr uint64_t parity_bit = 1u << 31;
  static constexpr int words_per_lane = Mailbox::max_blocks / warp_lanes;

  __device__ static uint64_t peek(const uint64_t& slot) {
    uint64_t word;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(&slot) : "memory");
    return word;
  }
  template <class T>
  __device__ uint64_t fresh(T value) const {
    return (to_word(value) & ~parity_bit) | (~previous_ & parity_bit);
  }

  template <class T>
  __device__ T exchange(T block, uint64_t* slots) const {
    const unsigned lane = threadIdx.x % warp_lanes;
    // An atomic reaches the pollers sooner than a store does.
    if (lane == 0) atomicExch(reinterpret_cast<unsigned long long*>(slots + blockIdx.x), fresh(block));
    uint64_t words[words_per_lane];
    uint64_t changed;
    do {
      changed = parity_bit;
#pragma unroll
      for (int i = 0; i < words_per_lane; i++) {
        const unsigned sender = i * warp_lanes + lane;
        words[i] = sender < gridDim.x ? peek(slots[sender]) : fresh(T::identity());
      }
      for (const uint64_t word : words) changed &= word ^ previous_;
    } while (!__all_sync(all_lanes, changed != 0));
    return reduce_lanes(merge_tree<words_per_lane>([&](int i) { return from_word<T>(words[i] & ~parity_bit); }));
  }

  Mailbox& mailbox_;
  uint64_t previous_;  // a word with the parity of the previous row
};

// The blocks along x of a cooperative grid, with the first warp of each as its courier.
class GridTeam {
 public:
  __device__ explicit GridTeam(Mailbox& mailbox) : courier_(mailbox) {}

  __device__ unsigned rank() const { return blockIdx.x * blockDim.x + threadIdx.x; }
  template <class T>
  __device__ T reduce(T value) {
    __shared__ T total;
    value = BlockTeam{}.reduce(value);
    if (threadIdx.x < warp_lanes) value = courier_.exchange(value);
    if (threadIdx.x == 0) total = value;
    __syncthreads();
    return total;
  }

 private:
  Courier courier_;
};

}  // namespace rms_softmax
