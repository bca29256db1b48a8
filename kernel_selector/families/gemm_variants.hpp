// The ways to run a matrix multiply, and which of them suits a problem.
#pragma once

#include <string>
#include <vector>

#include "base/data_type.hpp"
#include "kernel_selector/devices/device_facts.hpp"

namespace embercl {

struct GemmProblem {
  DataType type = DataType::f32;
  int64_t batch = 1;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  bool windowed = false;  // A convolution whose rows are gathered from the input.
};

enum class GemmEngine {
  direct,  // One work-item for each tile, without local memory. For CPUs.
  vector,  // For a few rows.
  fma,     // Portable tiles in local memory and registers.
  mma,     // NVIDIA's tensor cores, from sm_80.
  wgmma,   // The same on sm_90a.
};

struct GemmTile {
  GemmEngine engine;
  int m;
  int n;
  int k;
  // The share of a work-item (fma), a warp (mma) or a warp group (wgmma).
  int part_m;
  int part_n;
  int stages;
  // How many work-groups should fit on one compute unit.
  int residency;
  // Multiply-adds a cycle on one compute unit. At 0, only tuning picks the tile: each default tile
  // is one more program to build on a cold start.
  double rate;

  int64_t count(const GemmProblem& problem) const;  // How many cover the output.
  int group_size() const;
  // The finished tile passes through local memory, this many rows at a time.
  int staged_rows() const;
  int staged_pitch() const;
  int64_t local_bytes() const;
};

struct GemmVariant {
  GemmTile tile;
  int splits = 1;  // How many work-groups share the k axis of one tile.

  std::string name() const;
};

// All that the device can run on the problem. The first is the one expected to be fastest.
std::vector<GemmVariant> gemm_variants(const GemmProblem& problem, const DeviceFacts& device);

}  // namespace embercl
