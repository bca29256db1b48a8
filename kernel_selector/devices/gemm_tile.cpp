#include "kernel_selector/devices/gemm_tile.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kernel_selector/primitives/primitive.hpp"

namespace embercl {

std::string GemmTile::name() const {
  switch (engine) {
    case GemmEngine::direct:
      return "direct";
    case GemmEngine::direct_dot:
      return sprint("direct_{}x{}", m, n);
    case GemmEngine::vector:
      return m == 1 ? sprint("vector_1x{}x{}", n, k) : sprint("vector_{}", n);
    case GemmEngine::dot:
      return sprint("dot_{}x{}x{}", m, n, k);
    case GemmEngine::fma:
      return sprint("fma_{}x{}x{}", m, n, k);
    default:
      return sprint("{}_{}x{}x{}x{}", engine == GemmEngine::mma ? "mma" : "wgmma", m, n, k, stages);
  }
}

int GemmTile::group_size() const {
  const int parts = (m / part_m) * (n / part_n);
  switch (engine) {
    case GemmEngine::direct:
    case GemmEngine::direct_dot:
      return 1;
    case GemmEngine::vector:
      return parts * k;
    case GemmEngine::dot:
      return parts * k / int(compressed_run);
    case GemmEngine::fma:
      return parts;
    case GemmEngine::mma:
      return parts * 32;
    default:
      return parts * 128;
  }
}

int GemmTile::staged_rows() const { return engine == GemmEngine::wgmma ? m : std::min(m, 64); }

// The padding keeps the work-items of a warp in different banks as they write.
int GemmTile::staged_pitch() const { return n + (engine == GemmEngine::fma ? 4 : 8); }

int64_t GemmTile::local_bytes() const {
  if (is_direct()) return 0;
  // As gemm_few.cl declares it.
  if (!is_staged()) return (group_size() / (n / part_n) * (m * n + 1) + group_size()) * 4;
  const int operands =
      engine == GemmEngine::fma ? stages * k * (m + 4 + n) * 4 : stages * k * (m + n) * 2;
  return std::max(operands, staged_rows() * staged_pitch() * 4);
}

}  // namespace embercl
