// Chooses the kernel for a primitive.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernel_selector/devices/target.hpp"
#include "kernel_selector/families/menu.hpp"
#include "kernel_selector/primitives/primitive.hpp"
#include "kernel_selector/writer/dispatch.hpp"

namespace embercl {

struct Selection {
  std::vector<Dispatch> dispatches;
  Extent is_active = 1;  // 0 for the shapes that leave out all of its dispatches.
  Extent scratch_bytes;
  int64_t counters = 0;
  Choice choice;        // Without a menu in a family that has one variant.
  std::string variant;  // The name of that one.
  Extents flops;        // Their product.
};

// Takes a primitive and those that join it. For any shape, one of these is active if the primitive
// is. Its inputs must be laid out as operand_layout.hpp asks, and its output not be empty.
std::vector<Selection> select_kernels(std::span<const Primitive> primitives, const Target& target);

}  // namespace embercl
