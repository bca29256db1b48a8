#include "plugin/ops/axes.hpp"

#include <algorithm>

#include "plugin/ops/expect.hpp"

namespace embercl {

int resolve_axis(int64_t axis, int rank) {
  expect(axis >= -rank && axis < rank, "the axis {} is out of range for {} axes", axis, rank);
  return int(axis < 0 ? axis + rank : axis);
}

Axes resolve_axes(const std::vector<int64_t>& axes, int rank) {
  Axes resolved;
  for (const int64_t axis : axes) {
    const int next = resolve_axis(axis, rank);
    expect(std::ranges::count(resolved, next) == 0, "the axis {} is named twice", axis);
    resolved.push_back(next);
  }
  return resolved;
}

Axes resolve_axis_set(const std::vector<int64_t>& axes, int rank) {
  Axes resolved;
  for (const int64_t axis : axes) {
    const int next = resolve_axis(axis, rank);
    if (std::ranges::count(resolved, next) == 0) resolved.push_back(next);
  }
  return resolved;
}

Axes axes_from(int first, int rank) {
  Axes axes = all_axes(rank);
  axes.erase(axes.begin(), axes.begin() + first);
  return axes;
}

Axes with_axis_last(int axis, int rank) {
  Axes axes = all_axes(rank);
  std::rotate(axes.begin() + axis, axes.begin() + axis + 1, axes.end());
  return axes;
}

View along_axis(const View& vector, int axis, int rank) {
  expect(vector.rank() <= 1, "a tensor of shape {} stands where a vector is needed",
         shape_text(vector.shape));
  Extents shape(rank - axis, 1);
  shape[0] = vector.count();
  return try_reshape(vector, shape).value();
}

}  // namespace embercl
