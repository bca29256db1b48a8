#include "kernel_selector/families/gemm_variants.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/shape.hpp"
#include "base/text.hpp"

namespace embercl {
namespace {

using Engine = GemmEngine;

// clang-format off
constexpr std::array gemm_tiles{
    //       engine            m    n   k  part_m part_n stages residency  rate
    GemmTile{Engine::direct,   4,  16,  4,     4,    16,     0,     1,       1},
    GemmTile{Engine::vector,   4,  16,  4,     4,     4,     0,     4,       1},
    GemmTile{Engine::vector,   4,   8,  4,     4,     4,     0,     4,       1},
    GemmTile{Engine::fma,    128, 128, 16,     8,     8,     2,     2,       0},
    GemmTile{Engine::fma,    128,  64, 16,     8,     8,     2,     3,      82},
    GemmTile{Engine::fma,    128,  32, 16,     8,     4,     2,     4,       0},
    GemmTile{Engine::fma,     64,  64, 16,     8,     4,     2,     4,      79},
    GemmTile{Engine::fma,     64,  32, 16,     4,     4,     2,     6,      70},
    GemmTile{Engine::fma,     32,  32, 32,     4,     4,     2,     8,       0},
    GemmTile{Engine::mma,    128, 128, 32,    64,    32,     2,     2,       0},
    GemmTile{Engine::mma,    128,  64, 32,    64,    32,     3,     3,     710},
    GemmTile{Engine::mma,     64,  64, 32,    32,    32,     5,     4,     660},
    GemmTile{Engine::wgmma,  128, 256, 64,    64,   256,     4,     1,    1820},
    GemmTile{Engine::wgmma,  128, 128, 64,    64,   128,     3,     2,    1410},
    GemmTile{Engine::wgmma,  128,  64, 64,    64,    64,     3,     3,     900},
    GemmTile{Engine::wgmma,   64, 128, 64,    64,   128,     3,     3,    1170},
    GemmTile{Engine::wgmma,   64,  64, 64,    64,    64,     6,     2,     900},
};
// clang-format on

constexpr std::array split_counts{1, 2, 3, 4, 6, 8, 12, 16};

bool can_run(const GemmTile& tile, const GemmProblem& problem, const DeviceFacts& device) {
  // An sm_90a kernel declares its local memory in PTX, past the limit that OpenCL reports.
  const bool fits =
      tile.group_size() <= device.max_work_group_size &&
      (tile.engine == Engine::wgmma || tile.local_bytes() <= device.local_memory_bytes);
  if (tile.engine == Engine::direct) return device.is_cpu;
  if (device.is_cpu || !fits || type_size(problem.type) > 4) return false;
  if (tile.engine == Engine::vector) return problem.m <= 8 * tile.m && !problem.windowed;
  if (tile.engine == Engine::fma) return true;
  return problem.type == DataType::f16 &&
         (tile.engine == Engine::mma ? device.nvidia_sm >= 80 : device.has_sm_90a);
}

// In clock cycles. These and the tiles' rates are fitted to what `embercl tune` measures on an
// H100.
struct EngineCosts {
  double store;    // For each element of a tile.
  double step;     // The latency of one step along k.
  double start;    // The latency of a tile without any steps.
  double combine;  // Of splitting at all.
  double partial;  // For each element of a partial tile.
};
constexpr EngineCosts fma_costs{0.11, 730, 2460, 2070, 0.19};
constexpr EngineCosts mma_costs{0.28, 280, 4860, 3130, 0.07};
constexpr EngineCosts wgmma_costs{0.29, 460, 4020, 3260, 0.06};

// Below this many multiply-adds for each compute unit, the narrow portable tile is about as fast as
// any. Using it alone saves small models a program or two.
constexpr double small_problem_size = 2.75e6;

bool is_default_for(const GemmTile& tile, const GemmProblem& problem, const DeviceFacts& device) {
  const double size = double(problem.batch * problem.m) * double(problem.n * problem.k);
  const bool is_small = size < small_problem_size * double(device.compute_units);
  switch (tile.engine) {
    case Engine::vector:
      return problem.m <= tile.m;
    case Engine::fma:
      // Gathering twice the rows for each work-item costs the tall tile its lead.
      return tile.rate > 0 && (!is_small || tile.n <= 32) && (!problem.windowed || tile.m <= 64);
    case Engine::mma:
      return tile.rate > 0 && !device.has_sm_90a;
    default:
      return tile.rate > 0;
  }
}

// A compute unit is limited by its arithmetic or, with too few work-groups to overlap, by latency.
double estimated_cycles(const GemmVariant& variant, const GemmProblem& problem,
                        const DeviceFacts& device) {
  const GemmTile& tile = variant.tile;
  if (!is_default_for(tile, problem, device)) return std::numeric_limits<double>::max();
  // The widest of these tiles that gives every compute unit work, or else the narrowest.
  if (tile.engine < Engine::fma)
    return tile.count(problem) >= device.compute_units ? -tile.n : tile.n;
  const EngineCosts& costs = tile.engine == Engine::fma   ? fma_costs
                             : tile.engine == Engine::mma ? mma_costs
                                                          : wgmma_costs;
  const int64_t per_unit = ceil_div(tile.count(problem) * variant.splits, device.compute_units);
  const auto steps = double(ceil_div(ceil_div(problem.k, tile.k), variant.splits));
  const double area = tile.m * tile.n;
  const double arithmetic = double(per_unit) * area * (steps * tile.k / tile.rate + costs.store);
  const double latency =
      double(ceil_div(per_unit, tile.residency)) * (steps * costs.step + costs.start);
  const double combining = costs.combine + double(variant.splits + per_unit) * area * costs.partial;
  return std::hypot(arithmetic, latency) + (variant.splits > 1 ? combining : 0);
}

}  // namespace

int64_t GemmTile::count(const GemmProblem& problem) const {
  return problem.batch * ceil_div(problem.m, m) * ceil_div(problem.n, n);
}

int GemmTile::group_size() const {
  const int parts = (m / part_m) * (n / part_n);
  switch (engine) {
    case Engine::direct:
      return 1;
    case Engine::vector:
      return 256;
    case Engine::fma:
      return parts;
    case Engine::mma:
      return parts * 32;
    default:
      return parts * 128;
  }
}

int GemmTile::staged_rows() const { return engine == Engine::wgmma ? m : std::min(m, 64); }

// The padding keeps the work-items of a warp in different banks as they write.
int GemmTile::staged_pitch() const { return n + (engine == Engine::fma ? 4 : 8); }

int64_t GemmTile::local_bytes() const {
  if (engine == Engine::direct) return 0;
  if (engine == Engine::vector) return group_size() * part_m * part_n * 4;
  const int operands =
      engine == Engine::fma ? stages * k * (m + 4 + n) * 4 : stages * k * (m + n) * 2;
  return std::max(operands, staged_rows() * staged_pitch() * 4);
}

std::string GemmVariant::name() const {
  static constexpr std::array engines{"direct", "vector", "fma", "mma", "wgmma"};
  std::string text = engines.at(size_t(tile.engine));
  if (tile.engine == Engine::vector) text += sprint("_{}", tile.n);
  if (tile.engine >= Engine::fma) text += sprint("_{}x{}x{}", tile.m, tile.n, tile.k);
  if (tile.engine >= Engine::mma) text += sprint("x{}", tile.stages);
  return splits == 1 ? text : sprint("{}_split{}", text, splits);
}

std::vector<GemmVariant> gemm_variants(const GemmProblem& problem, const DeviceFacts& device) {
  const bool has_tensor_cores = problem.type == DataType::f16 && device.nvidia_sm >= 80;
  std::vector<GemmVariant> variants;
  for (const GemmTile& tile : gemm_tiles) {
    if (!can_run(tile, problem, device) || (tile.engine == Engine::fma && has_tensor_cores))
      continue;
    for (const int splits : split_counts) {
      const bool helps = tile.engine >= Engine::fma && problem.k >= 2 * tile.k * splits &&
                         tile.count(problem) * splits <= 3 * device.compute_units * tile.residency;
      if (splits == 1 || helps) variants.push_back({tile, splits});
    }
  }
  // It needs nothing of the device, and takes any type.
  if (variants.empty()) return {{gemm_tiles.front()}};
  std::iter_swap(variants.begin(),
                 std::ranges::min_element(variants, {}, [&](const GemmVariant& variant) {
                   return estimated_cycles(variant, problem, device);
                 }));
  return variants;
}

}  // namespace embercl
