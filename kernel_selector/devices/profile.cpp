// Each profile starts as a copy of the one that it falls back to. All rates and costs were measured
// on an H100.
#include "kernel_selector/devices/profile.hpp"

#include <array>

namespace embercl {
namespace {

constexpr std::array cpu_tiles{direct_tile};
constexpr std::array cpu_dot_tiles{GemmTile{GemmEngine::direct_dot, 1, 4, 8, 1, 4, 1, 1, 1},
                                   direct_dot_tile};

// clang-format off
constexpr std::array portable_tiles{
    //       engine                m    n   k  part_m part_n stages residency  rate
    GemmTile{GemmEngine::vector,   1,  64, 32,     1,     8,     8,     4,       1},
    GemmTile{GemmEngine::vector,   1,  16, 128,    1,     8,     8,     4,       1},
    GemmTile{GemmEngine::vector,   1,  16, 256,    1,     8,     8,     4,       1},
    GemmTile{GemmEngine::vector,   4,  16, 64,     4,     4,     8,     4,       1},
    GemmTile{GemmEngine::vector,   4,   8, 128,    4,     4,     8,     4,       1},
    GemmTile{GemmEngine::fma,    128, 128, 16,     8,     8,     2,     2,       0},
    GemmTile{GemmEngine::fma,    128,  64, 16,     8,     8,     2,     3,      82},
    GemmTile{GemmEngine::fma,    128,  32, 16,     8,     4,     2,     4,       0},
    GemmTile{GemmEngine::fma,     64,  64, 16,     8,     4,     2,     4,      79},
    GemmTile{GemmEngine::fma,     64,  32, 16,     4,     4,     2,     6,      70},
    GemmTile{GemmEngine::fma,     32,  32, 32,     4,     4,     2,     8,       0},
};

constexpr std::array portable_dot_tiles{
    GemmTile{GemmEngine::dot,      1,  64, 256,     1,     8,     1,     4,       1},
    GemmTile{GemmEngine::dot,      1,  16, 512,     1,     4,     2,     4,       1},
    GemmTile{GemmEngine::dot,      1,   8, 256,     1,     1,     4,     4,       1},
    GemmTile{GemmEngine::dot,      4,   8, 256,     4,     2,     2,     4,       1},
};

constexpr std::array sm_80_tiles{
    GemmTile{GemmEngine::mma,    128, 128, 32,    64,    32,     2,     2,       0},
    GemmTile{GemmEngine::mma,    128,  64, 32,    64,    32,     3,     3,     710},
    GemmTile{GemmEngine::mma,     64,  64, 32,    32,    32,     5,     4,     660},
};

constexpr std::array sm_90_tiles{
    GemmTile{GemmEngine::mma,    128, 128, 32,    64,    32,     2,     2,       0},
    GemmTile{GemmEngine::mma,    128,  64, 32,    64,    32,     3,     3,       0},
    GemmTile{GemmEngine::mma,     64,  64, 32,    32,    32,     5,     4,       0},
    GemmTile{GemmEngine::wgmma,  128, 256, 64,    64,   256,     4,     1,    1410},
    GemmTile{GemmEngine::wgmma,  128, 128, 64,    64,   128,     3,     2,       0},
    GemmTile{GemmEngine::wgmma,  128,  64, 64,    64,    64,     3,     3,     698},
    GemmTile{GemmEngine::wgmma,   64, 128, 64,    64,   128,     3,     3,     918},
    GemmTile{GemmEngine::tma,    128, 256, 64,    64,   256,     4,     1,    1570},
    GemmTile{GemmEngine::tma,    128, 192, 64,    64,   192,     4,     1,    1560},
    GemmTile{GemmEngine::tma,    256, 128, 64,   128,   128,     4,     1,       0},
    GemmTile{GemmEngine::tma,    128, 128, 64,    64,   128,     6,     1,    1380},
    GemmTile{GemmEngine::tma,    128,  64, 64,   128,    64,     8,     2,    1000},
    GemmTile{GemmEngine::wgmma,   64,  64, 64,    64,    64,     6,     2,    1020},
};

constexpr std::array sm_90_float_tiles{
    GemmTile{GemmEngine::tma_tf32, 128, 64, 32,   64,    64,     5,     1,     189},
    GemmTile{GemmEngine::tma_tf32, 128, 32, 32,   64,    32,     6,     1,       0},
    GemmTile{GemmEngine::tf32,    64,  32, 32,    64,    32,     3,     4,     114},
    GemmTile{GemmEngine::tf32,    64,  64, 32,    64,    64,     3,     3,     140},
};
// clang-format on

constexpr Profile any_gpu{.tiles = portable_tiles,
                          .dot_tiles = portable_dot_tiles,
                          .fma = {0, 0.11, 730, 2460, 2070, 0.19},
                          .winograd = {24000, 2, 96},
                          .small_gemm = 2.75e6,
                          .largest_group = 256,
                          .busy_items = 1024,
                          .resident_items = 2048,
                          .lanes_along_row = 32,
                          .large_reduction = 1 << 20,
                          .lanes_across_rows = 8,
                          .longest_lane = 256,
                          .shortest_split = 64,
                          .shortest_part = 16,
                          .longest_lone_row = 16384,
                          .longest_interleaved_row = 2048,
                          .most_joined_maps = 8,
                          .longest_prologue = 8192,
                          .large_depthwise = 8192};

constexpr Profile any_cpu = [] {
  Profile profile = any_gpu;
  profile.tiles = cpu_tiles;
  profile.dot_tiles = cpu_dot_tiles;
  profile.largest_group = 64;
  profile.busy_items = 64;
  profile.most_joined_maps = 1;
  profile.longest_prologue = 0;
  return profile;
}();

constexpr Profile nvidia = [] {
  Profile profile = any_gpu;
  profile.registers = 65536;
  return profile;
}();

constexpr Profile nvidia_sm_80 = [] {
  Profile profile = nvidia;
  profile.half_tiles = sm_80_tiles;
  profile.mma = {0, 0.28, 280, 4860, 3130, 0.07};
  return profile;
}();

constexpr Profile nvidia_sm_90 = [] {
  Profile profile = nvidia_sm_80;
  profile.half_tiles = sm_90_tiles;
  profile.wgmma = {7170, 0.32, 506, 4980, 3430, 0.07};
  profile.tma = {10100, 0.33, 191, 5710, 1, 1};
  profile.tma_tf32 = {12700, 0.14, 9, 3910, 1, 1};
  profile.quick_gemm = 23000;
  profile.quick_float_gemm = 50000;
  profile.float_tiles = sm_90_float_tiles;
  profile.tf32 = {9180, 0.27, 848, 3510, 1370, 0.13};
  return profile;
}();

}  // namespace

const EngineCosts& Profile::costs_of(GemmEngine engine) const {
  switch (engine) {
    case GemmEngine::mma:
      return mma;
    case GemmEngine::wgmma:
      return wgmma;
    case GemmEngine::tf32:
      return tf32;
    case GemmEngine::tma:
      return tma;
    case GemmEngine::tma_tf32:
      return tma_tf32;
    default:
      return fma;
  }
}

const Profile& profile_of(const DeviceFacts& device) {
  if (device.is_cpu) return any_cpu;
  if (device.has_sm_90a) return nvidia_sm_90;
  if (device.nvidia_sm >= 80) return nvidia_sm_80;
  return device.nvidia_sm > 0 ? nvidia : any_gpu;
}

}  // namespace embercl
