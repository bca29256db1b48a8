#include "plugin/ops/window_geometry.hpp"

#include <algorithm>

namespace embercl {
namespace {

// Keeps the products of window attributes, on the host and in kernels, far from overflow.
constexpr int64_t max_window_value = int64_t{1} << 24;
constexpr const char* too_many_axes = "more than three spatial axes are not supported";

}  // namespace

Shape per_axis(const Lowering& op, std::string_view attribute, size_t rank, int64_t fallback) {
  Shape values = op.node.get<Shape>(attribute, Shape(rank, fallback));
  expect(values.size() == rank, "\"{}\" has {} values, but needs {}", attribute, values.size(),
         rank);
  for (const int64_t value : values) {
    expect(value >= fallback && value <= max_window_value,
           "\"{}\" has the value {}, which is out of range", attribute, value);
  }
  return values;
}

WindowGeometry window_geometry(const Lowering& op, const View& input, const Shape& kernel) {
  const size_t rank = input.shape.size() - 2;
  if (rank > 3) throw Error(ErrorKind::unsupported, too_many_axes);
  expect(kernel.size() == rank, "the window {} does not suit an input of shape {}",
         shape_text(kernel), shape_text(input.shape));
  const Shape strides = per_axis(op, "strides", rank, 1);
  const Shape dilations = per_axis(op, "dilations", rank, 1);
  const Shape pads = per_axis(op, "pads", 2 * rank, 0);
  const auto mode = op.node.get<std::string>("auto_pad", "NOTSET");
  const bool is_same = mode == "SAME_UPPER" || mode == "SAME_LOWER";
  expect(is_same || mode == "VALID" || mode == "NOTSET" || mode.empty(), "auto_pad is \"{}\"",
         mode);

  WindowGeometry geometry{{}, {1, 1, 1}};
  for (size_t i = 0; i < rank; ++i) {
    expect(kernel[i] >= 1 && kernel[i] <= max_window_value, "the window is {}", shape_text(kernel));
    WindowAxis& axis = geometry.window[3 - rank + i];
    axis = {kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]};
    const int64_t extent = input.shape[2 + i];
    const int64_t reach = (axis.size - 1) * axis.dilation + 1;
    if (mode == "VALID") axis.pad_begin = axis.pad_end = 0;
    if (is_same) {
      const int64_t total =
          std::max<int64_t>(0, (ceil_div(extent, axis.stride) - 1) * axis.stride + reach - extent);
      axis.pad_begin = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
    const bool rounds_up = op.flag("ceil_mode");
    const int64_t room =
        extent + axis.pad_begin + axis.pad_end - reach + (rounds_up ? axis.stride - 1 : 0);
    expect(room >= 0 && extent > 0, "the window {} does not fit an input of shape {}",
           shape_text(kernel), shape_text(input.shape));
    int64_t count = room / axis.stride + 1;
    // Rounding up must not add a window that starts past the input.
    if (rounds_up && (count - 1) * axis.stride >= extent + axis.pad_begin) --count;
    geometry.output[3 - rank + i] = count;
  }
  return geometry;
}

View to_channels_last(const View& view) {
  if (view.rank() > 5) throw Error(ErrorKind::unsupported, too_many_axes);
  Shape shape = view.shape;
  shape.insert(shape.begin() + 2, 5 - view.rank(), 1);
  return permute(try_reshape(view, shape).value(), {0, 2, 3, 4, 1});
}

View from_channels_last(const View& view, int rank) {
  const View planar = permute(view, {0, 4, 1, 2, 3});
  Shape shape = planar.shape;
  shape.erase(shape.begin() + 2, shape.begin() + 2 + (5 - rank));
  return try_reshape(planar, shape).value();
}

std::string check_window_rank(const Node& node, const Graph& graph) {
  for (const ValueId input : values_read(node)) {
    const auto& shape = graph.values[input].shape;
    if (shape && shape->size() > 5) return too_many_axes;
  }
  return node.get<Shape>("kernel_shape", {}).size() > 3 ? too_many_axes : "";
}

}  // namespace embercl
