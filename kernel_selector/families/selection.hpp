// Chooses the kernel for a primitive.
#pragma once

#include <string>
#include <vector>

#include "kernel_selector/devices/target.hpp"
#include "kernel_selector/primitives/primitive.hpp"
#include "kernel_selector/writer/dispatch.hpp"

namespace embercl {

struct Selection {
  std::vector<Dispatch> dispatches;
  int64_t scratch_bytes = 0;
  int64_t counters = 0;
  std::string problem;
  std::string variant;
  std::vector<std::string> candidates;
  double flops = 0;
};

// The primitive's inputs must be laid out as operand_layout.hpp asks, and its output not be empty.
Selection select_kernel(const Primitive& primitive, const Target& target);

}  // namespace embercl
