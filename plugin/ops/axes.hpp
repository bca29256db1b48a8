// The axes that nodes name, and the lists of them that operators need.
#pragma once

#include <vector>

#include "kernel_selector/primitives/view.hpp"

namespace embercl {

// Counts a negative axis from the end, and throws when it is out of range.
int resolve_axis(int64_t axis, int rank);
// The same for each. Also throws on a repeat.
Axes resolve_axes(const std::vector<int64_t>& axes, int rank);

// The same where a repeat means nothing more.
Axes resolve_axis_set(const std::vector<int64_t>& axes, int rank);

// first, ..., rank - 1.
Axes axes_from(int first, int rank);
// All axes in their order, but with `axis` last.
Axes with_axis_last(int axis, int rank);

// A vector as a view that broadcasts along `axis` of a tensor of this rank.
View along_axis(const View& vector, int axis, int rank);

}  // namespace embercl
