// Everything besides the primitive that decides which kernel runs it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "kernel_selector/devices/device_facts.hpp"

namespace embercl {

// Maps a problem, such as "gemm f32 m=3136 n=64 k=576", to the name of the variant to run it.
// The problem "*" stands for all that are not listed. A variant that does not apply is ignored.
using TuningTable = std::map<std::string, std::string, std::less<>>;

enum class Precision { f32, f16, tf32 };

struct Target {
  DeviceFacts device;
  Precision precision = Precision::f32;
  TuningTable tuning;
  // When false, each tensor has a block of exactly its size, so that a checker sees any overrun.
  bool share_memory = true;
  // The nodes that have met values which do not fit halves, by `Primitive::origin`.
  std::set<int32_t> kept_in_f32;
};

}  // namespace embercl
