// Chooses the kernel and its geometry from the shape and the device. Throughout, `Count` is the vectors, or the single
// elements, of one row that a thread holds.
#pragma once

#include <algorithm>
#include <optional>

#include "kernels.cuh"
#include "pipeline.cuh"

namespace rms_softmax {

struct Plan {
  void (*kernel)(Problem, Means);
  Geometry geometry;
  int mailboxes = 0;
  int kept_rows = 0;
};

inline int multiprocessors() { return device_attribute(cudaDevAttrMultiProcessorCount); }
inline int vectors_in_row(const Problem& p) { return p.cols / vector_width; }

// The fewest whole warps that hold these vectors.
inline unsigned threads_for(int vectors, int count) { return ceil_div(vectors, count * warp_lanes) * warp_lanes; }

// Small teams share a block, and thousands of small blocks would take longer to start than to run.
template <class Piece, int Threads>
Plan team_plan(const Problem& p) {
  const bool many = int64_t{p.rows} * Threads > 512 * multiprocessors();
  const unsigned teams = Threads > warp_lanes ? 1 : (many ? max_team_block_threads : 128) / Threads;
  return {team_rows<Piece, Threads>, {unsigned(ceil_div(p.rows, teams)), {Threads, teams}}};
}

template <int Lanes>
Plan lane_plan(const Problem& p) {
  return team_plan<Fragment<4, false, Lanes, vector_width>, Lanes>(p);
}

// Of some pairs of a count and a team's threads, the first that holds a row.
template <int Count, int Threads, int... Wider>
std::optional<Plan> scalar_plan(const Problem& p) {
  if (p.cols <= Count * Threads) return team_plan<Scalars<Count, Threads>, Threads>(p);
  if constexpr (sizeof...(Wider) > 0) return scalar_plan<Wider...>(p);
  return {};
}

template <int Count>
Plan block_plan(const Problem& p) {
  return {block_rows<Count>, {unsigned(p.rows), threads_for(vectors_in_row(p), Count)}};
}

// A matrix that is larger than L2 would sweep all of it, its own first rows included. If only these are read as usual,
// whatever reads x next still finds them. Each half of L2 may hold a copy of a line, and the streams need room too.
inline int kept_rows(const Problem& p) {
  return device_attribute(cudaDevAttrL2CacheSize) / 4 / (p.cols * sizeof(float));
}

// Small blocks, so that an SM holds several, in different phases.
template <class Piece, int MaxThreads, int BlocksPerSm>
std::optional<Plan> cluster_plan(const Problem& p) {
  constexpr int preferred_threads = 128;
  const int vectors = vectors_in_row(p);
  const unsigned blocks = std::min<int64_t>(ceil_div(vectors, preferred_threads * Piece::vectors), max_cluster_blocks);
  const unsigned threads = threads_for(ceil_div(vectors, blocks), Piece::vectors);
  if (threads > MaxThreads || (Piece::full && blocks * threads * Piece::vectors * vector_width != p.cols)) return {};
  const Geometry geometry{p.rows * blocks, threads, threads * Piece::shared_bytes, false, blocks};
  const Plan plan{cluster_rows<Piece, MaxThreads, BlocksPerSm>, geometry, 0, kept_rows(p)};

  // A binary built for an older architecture has no cluster code, whatever device runs it.
  cudaFuncAttributes attributes;
  ABA_CHECK(cudaFuncGetAttributes(&attributes, plan.kernel));
  if (attributes.ptxVersion < 90) return {};
  cudaLaunchAttribute attribute;
  const cudaLaunchConfig_t config = plan.geometry.config(attribute);
  int resident = 0;
  if (cudaOccupancyMaxActiveClusters(&resident, plan.kernel, &config) != cudaSuccess) cudaGetLastError();
  return resident ? std::optional(plan) : std::nullopt;
}

// `AtOnce` asks for a plan that holds every row at the same time, with an SM for each block.
template <int Count, int Stages, class Order = InPhases<Count, Stages>, bool AtOnce = true>
std::optional<Plan> pipeline_plan(const Problem& p) {
  static_assert(AtOnce || Stages == 1);
  constexpr int piece_vectors = pipeline_workers * Count;
  constexpr unsigned threads = pipeline_workers + Stages * warp_lanes;
  constexpr size_t staging_bytes = Stages * piece_vectors * sizeof(Vector);
  auto kernel = pipelined_rows<Count, Stages, Order, true>;
  if (p.cols % (piece_vectors * vector_width) != 0 || p.rows % Stages != 0) {
    // With bounds to keep for each stage, a deep pipeline is slower than the plans that follow it.
    if constexpr (Stages > 2)
      return {};
    else
      kernel = pipelined_rows<Count, Stages, Order, false>;
  }
  const unsigned blocks = ceil_div(vectors_in_row(p), piece_vectors);
  if (blocks > Mailbox::max_blocks || staging_bytes > unlock_shared_memory(kernel)) return {};

  const int room = AtOnce ? multiprocessors() : resident_blocks(kernel, threads, staging_bytes);
  const int batches = ceil_div(p.rows, Stages), most_teams = room / blocks;
  if (most_teams < (AtOnce ? batches : 1)) return {};
  const unsigned teams = ceil_div(batches, ceil_div(batches, most_teams));
  return Plan{kernel, {{blocks, teams}, threads, staging_bytes, true}, int(teams) * Stages};
}

inline Plan overlong_plan() {
  const unsigned blocks = std::min(Mailbox::max_blocks, resident_blocks(overlong_rows, overlong_threads));
  return {overlong_rows, {blocks, overlong_threads, 0, true}, 1};
}

// As few elements in a thread as repay the wider reduction.
inline std::optional<Plan> thin_plan(const Problem& p) {
  // clang-format off
  return scalar_plan<2, 2,  2, 4,  2, 8,  2, 16,  4, 16,  4, 32,  8, 32,  4, 128,  8, 128,  6, 256,  8, 256,
                     12, 256,  16, 256>(p);
  // clang-format on
}

// Every thread repeats the row's shuffles and divisions, so a busier device wants fewer threads.
inline std::optional<Plan> dense_plan(const Problem& p) {
  // clang-format off
  return scalar_plan<4, 1,  4, 2,  4, 4,  4, 8,  8, 8,  12, 8,  8, 16,  12, 16,  8, 32,  12, 32,  16, 32,  12, 64,
                     16, 64,  12, 128,  16, 128,  12, 256,  16, 256>(p);
  // clang-format on
}

inline Plan choose_plan(const Problem& p, bool clusters) {
  // For one SM, while it waits on latency more than it works.
  constexpr int64_t thin_threads = 384, dense_elements = 8192;
  if (const auto plan = thin_plan(p);
      plan && int64_t{p.rows} * plan->geometry.block.x <= thin_threads * multiprocessors())
    return *plan;
  // Vectors would hold too few of a short row's elements.
  if (p.cols <= 32 || int64_t{p.rows} * p.cols <= dense_elements * multiprocessors())
    if (const auto plan = dense_plan(p)) return *plan;

  const int vectors = vectors_in_row(p);
  if (vectors <= 32) return lane_plan<8>(p);
  if (vectors <= 64) return lane_plan<16>(p);
  if (vectors <= 128) return lane_plan<32>(p);
  if (vectors <= 1024) return block_plan<4>(p);
  if (vectors <= 3072) return block_plan<8>(p);

  // A problem that fits on chip is bound by latency: spread it as thinly as the SMs allow.
  if (const auto plan = pipeline_plan<2, 1>(p)) return *plan;
  if (const auto plan = pipeline_plan<4, 2>(p)) return *plan;
  if (const auto plan = pipeline_plan<8, 1>(p)) return *plan;
  if (const auto plan = pipeline_plan<4, 4, Lags<1, 3, 3>>(p)) return *plan;
  if (const auto plan = pipeline_plan<8, 4, Lags<1, 2, 2>>(p)) return *plan;

  // A larger one is bound by memory, which clusters keep busy because each starts as soon as there is room.
  if (clusters) {
    if (const auto plan = cluster_plan<SplitFragment<8, 8>, 256, 4>(p)) return *plan;
    if (const auto plan = cluster_plan<Fragment<8>, 512, 2>(p)) return *plan;
  }
  if (const auto plan = pipeline_plan<8, 1, InPhases<8, 1>, false>(p)) return *plan;
  return overlong_plan();
}

}  // namespace rms_softmax
