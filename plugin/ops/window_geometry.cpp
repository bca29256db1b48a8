#include "plugin/ops/window_geometry.hpp"

#include <algorithm>
#include <utility>

namespace embercl {
namespace {

// Keeps the products of window attributes, on the host and in kernels, far from overflow.
constexpr int64_t max_window_value = int64_t{1} << 24;
constexpr const char* too_many_axes = "more than three spatial axes are not supported";

std::string padding_mode(const Lowering& op) {
  auto mode = op.node.get<std::string>("auto_pad", "NOTSET");
  expect(mode == "SAME_UPPER" || mode == "SAME_LOWER" || mode == "VALID" || mode == "NOTSET" ||
             mode.empty(),
         "auto_pad is \"{}\"", mode);
  return mode;
}

// The window as the attributes spell it, before auto_pad=SAME_* has its say.
Window given_window(const Lowering& op, const View& input, const Shape& kernel) {
  const size_t rank = input.shape.size() - 2;
  if (rank > 3) throw Error(ErrorKind::unsupported, too_many_axes);
  expect(kernel.size() == rank, "the window {} does not suit an input of shape {}",
         shape_text(kernel), shape_text(input.shape));
  const Shape strides = per_axis(op, "strides", rank, 1);
  const Shape dilations = per_axis(op, "dilations", rank, 1);
  const Shape pads =
      padding_mode(op) == "VALID" ? Shape(2 * rank, 0) : per_axis(op, "pads", 2 * rank, 0);
  Window window;
  for (size_t i = 0; i < rank; ++i) {
    expect(kernel[i] >= 1 && kernel[i] <= max_window_value, "the window is {}", shape_text(kernel));
    window[3 - rank + i] = {kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]};
  }
  return window;
}

int64_t reach_of(const WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }

void share_padding(WindowAxis& axis, Extent total, std::string_view mode) {
  total = greater(total, 0);
  axis.pad_begin = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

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

WindowGeometry pooling_geometry(const Lowering& op, const View& input, const Shape& kernel) {
  WindowGeometry geometry{given_window(op, input, kernel), {1, 1, 1}};
  const std::string mode = padding_mode(op);
  const size_t rank = kernel.size();
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = geometry.window[3 - rank + i];
    const Extent extent = input.shape[2 + i];
    const int64_t reach = reach_of(axis);
    const bool keeps_size = mode.starts_with("SAME");
    const Extent steps = ceil_div(extent, axis.stride);
    if (keeps_size) share_padding(axis, (steps - 1) * axis.stride + reach - extent, mode);
    const Extent room = extent + axis.pad_begin + axis.pad_end - reach;
    Extent count = keeps_size && extent > 0 ? steps : room / axis.stride + 1;
    if (op.flag("ceil_mode") && !(keeps_size && extent > 0)) {
      if (room >= 0) count = ceil_div(room, axis.stride) + 1;
      // Rounding up must not add a window that starts past the input.
      if (count > 0) count -= truth_of_less(extent + axis.pad_begin - 1, (count - 1) * axis.stride);
    }
    expect(count >= 0, "the window {} does not fit an input of shape {}", shape_text(kernel),
           shape_text(input.shape));
    geometry.output[3 - rank + i] = count;
  }
  return geometry;
}

WindowGeometry window_geometry(const Lowering& op, const View& input, const Shape& kernel) {
  WindowGeometry geometry = pooling_geometry(op, input, kernel);
  for (int axis = 2; axis < input.rank(); ++axis) {
    const WindowAxis& along = geometry.window[3 - input.rank() + axis];
    expect(input.shape[axis] + along.pad_begin + along.pad_end >= reach_of(along),
           "the window {} does not fit an input of shape {}", shape_text(kernel),
           shape_text(input.shape));
  }
  return geometry;
}

WindowGeometry transposed_window_geometry(const Lowering& op, const View& input,
                                          const Shape& kernel) {
  WindowGeometry geometry{given_window(op, input, kernel), {1, 1, 1}};
  const std::string mode = padding_mode(op);
  const size_t rank = kernel.size();
  const Shape extra = per_axis(op, "output_padding", rank, 0);
  // It may also list the images and channels.
  const Shape wanted = op.node.get<Shape>("output_shape", {});
  expect(wanted.empty() || wanted.size() == rank || wanted.size() == rank + 2,
         "output_shape has {} values, but needs {}", wanted.size(), rank);
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = geometry.window[3 - rank + i];
    const Extent extent = input.shape[2 + i];
    const int64_t reach = reach_of(axis);
    const Extent full = (extent - 1) * axis.stride + reach + extra[i];
    if (mode.starts_with("SAME")) share_padding(axis, full - extent * axis.stride, mode);
    const Extent count = wanted.empty() ? full - axis.pad_begin - axis.pad_end
                                        : Extent(wanted[wanted.size() - rank + i]);
    expect(count > 0, "an input of shape {} leaves no output", shape_text(input.shape));
    if (!wanted.empty()) share_padding(axis, full - count, mode);
    axis.spread = std::exchange(axis.stride, 1);
    axis.pad_begin = reach - 1 - axis.pad_begin;
    axis.pad_end = count + reach - 2 - (extent - 1) * axis.spread - axis.pad_begin;
    geometry.output[3 - rank + i] = count;
  }
  return geometry;
}

View to_channels_last(const View& view) {
  if (view.rank() > 5) throw Error(ErrorKind::unsupported, too_many_axes);
  Extents shape = view.shape;
  shape.insert(shape.begin() + 2, 5 - view.rank(), 1);
  return permute(try_reshape(view, shape).value(), {0, 2, 3, 4, 1});
}

View from_channels_last(const View& view, int rank) {
  const View planar = permute(view, {0, 4, 1, 2, 3});
  Extents shape = planar.shape;
  shape.erase(shape.begin() + 2, shape.begin() + 2 + (5 - rank));
  return try_reshape(planar, shape).value();
}

std::string check_window_rank(const Node& node, const Graph& graph) {
  for (const ValueId input : values_read(node)) {
    const auto& shape = graph.values[input].shape;
    if (shape && shape->size() > 5) return too_many_axes;
  }
  for (const std::string_view name :
       {"kernel_shape", "strides", "dilations", "pads", "output_padding"}) {
    const Shape values = node.get<Shape>(name, {});
    if (values.size() > (name == "pads" ? 6 : 3)) return too_many_axes;
    for (const int64_t value : values) {
      if (value < 0 || value > max_window_value)
        return sprint("the value {} in \"{}\" is not supported", value, name);
    }
  }
  return {};
}

}  // namespace embercl
