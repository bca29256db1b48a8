#include "kernel_selector/primitives/view.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/error.hpp"

namespace embercl {

Axes all_axes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes inverse(const Axes& permutation) {
  Axes inverted(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) inverted[permutation[i]] = int(i);
  return inverted;
}

View dense_view(BufferId buffer, DataType type, const Shape& shape, const Axes& order) {
  View view{buffer, type, shape, Shape(shape.size())};
  int64_t stride = 1;
  for (int i = view.rank() - 1; i >= 0; --i) {
    const int axis = order.empty() ? i : order[i];
    view.strides[axis] = stride;
    stride = checked_multiply(stride, std::max<int64_t>(shape[axis], 1));
  }
  return view;
}

View permute(const View& view, const Axes& permutation) {
  View permuted = view;
  for (int i = 0; i < view.rank(); ++i) {
    permuted.shape[i] = view.shape[permutation[i]];
    permuted.strides[i] = view.strides[permutation[i]];
  }
  return permuted;
}

View swap_last_axes(const View& view) {
  Axes axes = all_axes(view.rank());
  std::iter_swap(axes.end() - 1, axes.end() - 2);
  return permute(view, axes);
}

View slice(View view, int axis, int64_t start, int64_t count, int64_t step) {
  if (count > 0) view.offset += start * view.strides[axis];
  view.shape[axis] = count;
  if (count > 1) view.strides[axis] *= step;
  return view;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto extent = shape.end() - shorter.size();
  for (const int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) {
      fail(ErrorKind::invalid_model, "the shapes {} and {} cannot be broadcast together",
           shape_text(a), shape_text(b));
    }
    ++extent;
  }
  return shape;
}

View broadcast(const View& view, const Shape& shape) {
  if (broadcast_shapes(view.shape, shape) != shape) {
    fail(ErrorKind::invalid_model, "the shape {} cannot be broadcast to {}", shape_text(view.shape),
         shape_text(shape));
  }
  View wide{view.buffer, view.type, shape, Shape(shape.size(), 0), view.offset};
  const size_t added = shape.size() - view.shape.size();
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i] == shape[added + i]) wide.strides[added + i] = view.strides[i];
  }
  return wide;
}

std::optional<View> try_reshape(const View& view, const Shape& shape) {
  View reshaped = dense_view(view.buffer, view.type, shape);
  reshaped.offset = view.offset;
  if (view.count() == 0) return reshaped;

  // Walks both shapes from the fastest axis. `left` elements, `stride` apart, of the view's axes
  // after `from` are not yet given to a new axis.
  int from = view.rank() - 1;
  int64_t left = 1;
  int64_t stride = 1;
  for (int to = reshaped.rank() - 1; to >= 0; --to) {
    while (left % shape[to] != 0) {
      const int axis = from--;
      if (view.shape[axis] == 1) continue;
      if (left == 1) stride = view.strides[axis];
      if (view.strides[axis] != stride * left) return std::nullopt;
      left *= view.shape[axis];
    }
    reshaped.strides[to] = stride;
    left /= shape[to];
    stride *= shape[to];
  }
  return reshaped;
}

Axes memory_order(const View& view) {
  Axes order = all_axes(view.rank());
  Axes sorted = order;
  std::erase_if(sorted, [&](int axis) { return view.shape[axis] == 1; });
  std::ranges::stable_sort(
      sorted, [&](int a, int b) { return std::abs(view.strides[a]) > std::abs(view.strides[b]); });
  auto next = sorted.begin();
  for (int& axis : order) {
    if (view.shape[axis] != 1) axis = *next++;
  }
  return order;
}

bool is_row_major(const View& view) {
  int64_t stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != stride) return false;
    stride *= view.shape[axis];
  }
  return true;
}

bool is_dense(const View& view) { return is_row_major(permute(view, memory_order(view))); }

bool has_aligned_rows(const View& view, int64_t multiple) {
  for (int axis = 0; axis + 1 < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] % multiple != 0) return false;
  }
  return view.offset % multiple == 0 && (view.extent(-1) == 1 || view.stride(-1) == 1);
}

std::pair<int64_t, int64_t> offset_range(const View& view) {
  std::pair range{view.offset, view.offset};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis];
    (reach < 0 ? range.first : range.second) += reach;
  }
  return range;
}

}  // namespace embercl
