// One launch of a kernel, before its buffers have a place.
#pragma once

#include <string>
#include <vector>

#include "kernel_selector/primitives/view.hpp"
#include "kernel_selector/writer/kernel_recipe.hpp"

namespace embercl {

// Memory that a kernel may need besides the primitive's views.
inline constexpr BufferId scratch_buffer = -3;  // `Selection::scratch_bytes`, holding anything.
inline constexpr BufferId counter_buffer = -4;  // `Selection::counters` int32s, found and left 0.
inline constexpr BufferId watch_buffer = -5;    // Where a `HalfWatch` reports.
inline constexpr BufferId fault_buffer = -6;    // Where a bad value is reported.

// Each watch has so many int32s there.
inline constexpr int64_t watch_words = 3;

// The widest vector that a kernel loads, and so the size of `zero_buffer`.
inline constexpr int64_t max_vector_bytes = 64;

struct BufferArgument {
  BufferId buffer = no_buffer;
  Extent byte_offset;
};

struct FaultArgument {
  std::string message;
  size_t word = 0;  // Which is to hold its code.
};

struct Dispatch {
  KernelRecipe kernel;
  Extent groups;  // 0 for the shapes that do without it.
  int64_t group_size = 0;
  std::vector<BufferArgument> tensors;
  Extents words;  // The kernel gets the low 32 bits of each.
  std::vector<FaultArgument> faults;
  size_t anchors = 0;
};

// Throws when kernels could not number so many work-items.
void check_launch_size(int64_t groups, int64_t group_size);

}  // namespace embercl
