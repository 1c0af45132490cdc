// The kernels in which a team works on one row at a time. All take the same arguments as `pipelined_rows`.
#pragma once

#include "scalars.cuh"
#include "split.cuh"
#include "teams.cuh"

namespace rms_softmax {

constexpr int max_team_block_threads = 256;
constexpr int overlong_threads = 512;

template <class Piece, class Reader = PlainReader>
__device__ __forceinline__ Piece load_piece(const Problem& p, int row, int rank, Reader reader = {}) {
  Piece piece(p, row, rank);
  piece.load(p.x, reader);
  return piece;
}

template <class Piece, class Team>
__device__ __forceinline__ void finish_row(const Problem& p, int row, Team team, Piece piece) {
  const Exponential exponential = Exponential::of(team.reduce(piece.stats()), p.cols);
  const float denominator = team.reduce(piece.exponentiate(exponential)).value;
  piece.store_scaled(p.y, reciprocal(denominator));
  if (team.rank() == 0 && row < p.rows) p.report_denominator(row, denominator);
}

// The block's x is a team, and its y counts rows. A team past the last row still takes part in its warp's shuffles.
template <class Piece, int Threads>
__global__ void __launch_bounds__(max_team_block_threads) team_rows(Problem p, Means) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const FixedTeam<Threads> team;
  finish_row(p, row, team, load_piece<Piece>(p, row, team.rank()));
}

template <int Count>
__global__ void __launch_bounds__(max_block_threads) block_rows(Problem p, Means) {
  const BlockTeam team;
  finish_row(p, blockIdx.x, team, load_piece<Fragment<Count>>(p, blockIdx.x, team.rank()));
}

template <class Piece, int MaxThreads, int BlocksPerSm>
__global__ void __launch_bounds__(MaxThreads, BlocksPerSm) cluster_rows(Problem p, Means means) {
#if __CUDA_ARCH__ >= 900
  const ClusterTeam team;
  const int row = __clusterIdx().x;
  const auto piece = load_piece<Piece>(p, row, team.rank(), HintingReader(row < means.kept_rows));
  team.await_inboxes();
  finish_row(p, row, team, piece);
#endif
}

// For rows too wide to hold: the whole grid takes one row, and each phase reads x again, a fragment at a time.
__global__ void __launch_bounds__(overlong_threads) overlong_rows(Problem p, Means means) {
  constexpr int count = 4;
  GridTeam team(*means.mailboxes);
  const unsigned ranks = ceil_div(p.cols, vector_width * count * warp_lanes) * warp_lanes;
  for (int row = 0; row < p.rows; row++) {
    const auto each_piece = [&](auto visit) {
      for (unsigned rank = team.rank(); rank < ranks; rank += gridDim.x * blockDim.x) {
        auto piece = load_piece<Fragment<count>>(p, row, rank);
        visit(piece);
      }
    };
    Stats stats = Stats::identity();
    each_piece([&](auto& piece) { stats = stats.merge(piece.stats()); });
    const Exponential exponential = Exponential::of(team.reduce(stats), p.cols);
    Sum sum = Sum::identity();
    each_piece([&](auto& piece) { sum = sum.merge(piece.exponentiate(exponential)); });
    const float denominator = team.reduce(sum).value;
    each_piece([&](auto& piece) {
      piece.exponentiate(exponential);
      piece.store_scaled(p.y, reciprocal(denominator));
    });
    if (team.rank() == 0) p.report_denominator(row, denominator);
  }
}

}  // namespace rms_softmax
