// Chooses the kernel and its geometry from the shape and the device. Throughout, `Count` is the vectors of one row
// that a thread holds.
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

inline int vectors_in_row(const Problem& p) { return p.cols / vector_width; }

// The fewest whole warps that hold these vectors.
inline unsigned threads_for(int vectors, int count) { return ceil_div(vectors, count * warp_lanes) * warp_lanes; }

template <int Count, int Lanes, int Width>
Plan lane_plan(const Problem& p) {
  return {lane_rows<Count, Lanes, Width>, {unsigned(ceil_div(p.rows, lane_block_threads / Lanes)), lane_block_threads}};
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
std::optional<Plan> cluster_plan(const Problem& p, int most_blocks) {
  constexpr int preferred_threads = 128;
  const int vectors = vectors_in_row(p);
  const unsigned blocks = std::min<int64_t>(ceil_div(vectors, preferred_threads * Piece::vectors), most_blocks);
  const unsigned threads = threads_for(ceil_div(vectors, blocks), Piece::vectors);
  if (threads > MaxThreads || (Piece::full && blocks * threads * Piece::vectors * vector_width != p.cols)) return {};
  const Geometry geometry{p.rows * blocks, threads, threads * Piece::shared_bytes, false, blocks};
  const Plan plan{cluster_rows<Piece, MaxThreads, BlocksPerSm>, geometry, 0, kept_rows(p)};

  // A binary built for an older architecture has no cluster code, whatever device runs it.
  cudaFuncAttributes attributes;
  ABA_CHECK(cudaFuncGetAttributes(&attributes, plan.kernel));
  if (attributes.ptxVersion < 90) return {};
  ABA_CHECK(cudaFuncSetAttribute(plan.kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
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
  constexpr size_t staging_bytes = Stages * piece_vectors * sizeof(Vector<vector_width>);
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

  const int room =
      AtOnce ? device_attribute(cudaDevAttrMultiProcessorCount) : resident_blocks(kernel, threads, staging_bytes);
  const int batches = ceil_div(p.rows, Stages), most_teams = room / blocks;
  if (most_teams < (AtOnce ? batches : 1)) return {};
  const unsigned teams = ceil_div(batches, ceil_div(batches, most_teams));
  return Plan{kernel, {{blocks, teams}, threads, staging_bytes, true}, int(teams) * Stages};
}

inline Plan overlong_plan() {
  const unsigned blocks = std::min(Mailbox::max_blocks, resident_blocks(overlong_rows, overlong_threads));
  return {overlong_rows, {blocks, overlong_threads, 0, true}, 1};
}

inline Plan choose_plan(const Problem& p, int cluster_limit) {
  if (p.cols <= 4) return lane_plan<4, 1, 1>(p);
  if (p.cols <= 8) return lane_plan<4, 2, 1>(p);
  if (p.cols <= 16) return lane_plan<4, 4, 1>(p);
  if (p.cols <= 32) return lane_plan<4, 8, 1>(p);
  const int vectors = vectors_in_row(p);
  if (vectors <= 32) return lane_plan<4, 8, vector_width>(p);
  if (vectors <= 64) return lane_plan<4, 16, vector_width>(p);
  if (vectors <= 128) return lane_plan<4, 32, vector_width>(p);
  if (vectors <= 1024) return block_plan<4>(p);
  if (vectors <= 3072) return block_plan<8>(p);

  // A problem that fits on chip is bound by latency: spread it as thinly as the SMs allow.
  if (const auto plan = pipeline_plan<2, 1>(p)) return *plan;
  if (const auto plan = pipeline_plan<4, 2>(p)) return *plan;
  if (const auto plan = pipeline_plan<8, 1>(p)) return *plan;
  if (const auto plan = pipeline_plan<4, 4, Lags<1, 2, 2>>(p)) return *plan;
  if (const auto plan = pipeline_plan<8, 4, Lags<1, 2, 2>>(p)) return *plan;

  // A larger one is bound by memory, which clusters keep busy because each starts as soon as there is room.
  if (cluster_limit > 0) {
    if (const auto plan = cluster_plan<Fragment<16, true>, 128, 5>(p, cluster_limit)) return *plan;
    if (const auto plan = cluster_plan<SplitFragment<8, 8>, 256, 4>(p, cluster_limit)) return *plan;
    if (const auto plan = cluster_plan<Fragment<8>, 512, 2>(p, cluster_limit)) return *plan;
  }
  if (const auto plan = pipeline_plan<8, 1, InPhases<8, 1>, false>(p)) return *plan;
  return overlong_plan();
}

}  // namespace rms_softmax
