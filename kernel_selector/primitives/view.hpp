// A tensor as a strided window on a buffer. Reshapes, transposes, slices and broadcasts only make
// new views, and a layout such as channels-last is only a choice of strides.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/data_type.hpp"
#include "base/shape.hpp"

namespace embercl {

using BufferId = int32_t;

// Not memory: each element of such a view is its own offset, as an i32.
inline constexpr BufferId no_buffer = -1;
// Every element is zero, whatever the strides.
inline constexpr BufferId zero_buffer = -2;

// A list of axes.
using Axes = std::vector<int>;

struct View {
  BufferId buffer = no_buffer;
  DataType type = DataType::i32;  // As stored.
  Shape shape;
  Shape strides;  // In elements, like `offset`.
  int64_t offset = 0;

  int rank() const { return int(shape.size()); }
  int64_t count() const { return element_count(shape); }
  // A negative axis counts from the end.
  int64_t extent(int axis) const { return shape.at(axis < 0 ? axis + rank() : axis); }
  int64_t stride(int axis) const { return strides.at(axis < 0 ? axis + rank() : axis); }
  bool operator==(const View&) const = default;
};

// 0, 1, ..., rank - 1.
Axes all_axes(int rank);
Axes inverse(const Axes& permutation);

// A view without gaps. `order` lists the axes from the slowest to the fastest in memory, and is
// row-major when empty.
View dense_view(BufferId buffer, DataType type, const Shape& shape, const Axes& order = {});

// Axis i of the result is axis `permutation[i]` of the view.
View permute(const View& view, const Axes& permutation);
View swap_last_axes(const View& view);

// `count` elements along the axis, from `start`, `step` apart.
View slice(View view, int axis, int64_t start, int64_t count, int64_t step = 1);

// By NumPy's rules. Both throw when the shapes do not agree.
Shape broadcast_shapes(const Shape& a, const Shape& b);
View broadcast(const View& view, const Shape& shape);

// The same elements in row-major order under another shape, if strides can express that.
std::optional<View> try_reshape(const View& view, const Shape& shape);

// The axes from the slowest to the fastest in memory. Axes of extent 1 keep their places.
Axes memory_order(const View& view);

// Whether the view has no gaps or repeats, with its axes in row-major order or in any order.
bool is_row_major(const View& view);
bool is_dense(const View& view);

// Whether the last axis is contiguous, and every run along it starts at a multiple of `multiple`.
bool has_aligned_rows(const View& view, int64_t multiple);

// The lowest and highest offsets that a non-empty view touches.
std::pair<int64_t, int64_t> offset_range(const View& view);

}  // namespace embercl
