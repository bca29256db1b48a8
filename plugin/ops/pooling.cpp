#include <algorithm>
#include <cmath>

#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"
#include "plugin/ops/window_geometry.hpp"

namespace embercl {
namespace {

View pool(Lowering& op, Pool::Kind kind, const View& input) {
  WindowGeometry geometry = pooling_geometry(op, input, op.node.get<Shape>("kernel_shape"));
  // Before opset 19, ONNX Runtime counts the whole of a window that is larger than the padded
  // input.
  if (kind == Pool::Kind::average_with_padding && op.node.opset < 19 && !op.flag("ceil_mode")) {
    for (WindowAxis& axis : geometry.window) axis.pad_end += axis.stride - 1;
  }
  const View pixels = to_channels_last(input);
  const Extents& extents = geometry.output;
  const View output = op.builder.allocate(
      input.type, {pixels.shape[0], extents[0], extents[1], extents[2], pixels.shape[4]});
  expect(input.count() > 0 || output.count() == 0, "an input of shape {} has nothing to pool",
         shape_text(input.shape));
  op.builder.emit({.operation = Pool{kind, geometry.window}, .inputs = {pixels}, .output = output});
  return from_channels_last(output, input.rank());
}

void lower_average_pool(Lowering& op) {
  const auto kind =
      op.flag("count_include_pad") ? Pool::Kind::average_with_padding : Pool::Kind::average;
  op.set_output(0, pool(op, kind, op.input(0, 3)));
}

// Where each maximum first occurs, counted through the whole input in row-major order. A window
// that holds nothing but padding gives -1.
Expr indices_of_maxima(Lowering& op, const View& input, const View& maxima) {
  const Shape kernel = op.node.get<Shape>("kernel_shape");
  const Window window = pooling_geometry(op, input, kernel).window;
  const int rank = input.rank();
  const View places = dense_view(no_buffer, DataType::i32, input.shape);
  // Only so many taps can lie inside the input.
  Extents taps = extents_of(kernel);
  for (int axis = 2; axis < rank; ++axis) {
    taps[axis - 2] =
        lesser(kernel[axis - 2], ceil_div(input.shape[axis], window[3 - rank + axis].dilation));
  }
  Extents shape = maxima.shape;
  shape.insert(shape.end(), taps.begin(), taps.end());
  const auto of_channel = [&](const View& view) {
    Extents strides(view.strides.begin(), view.strides.begin() + 2);
    strides.resize(shape.size());
    return linear_index(shape, strides);
  };
  Expr distance = of_channel(input);
  Expr place = of_channel(places);
  Expr inside = cast(1, DataType::boolean);
  for (int axis = 2; axis < rank; ++axis) {
    const WindowAxis& along = window[3 - rank + axis];
    const Expr origin = coordinate(shape, axis) * along.stride - along.pad_begin;
    const Expr tap = coordinate(shape, rank + axis - 2) +
                     maximum(along.dilation - 1 - origin, 0) / along.dilation;
    const Expr position = origin + tap * along.dilation;
    inside = inside & (tap < along.size) & (position < input.shape[axis]);
    distance = distance + position * input.strides[axis];
    place = place + position * places.strides[axis];
  }
  Extents spread = maxima.shape;
  spread.resize(shape.size(), 1);
  const Expr value = fetch(input, distance);
  Expr matches = equal(value, load(op.builder.reshape(maxima, spread)));
  if (is_float(input.type)) matches = matches | is_nan(value);
  const Expr first = load(op.builder.reduce(
      Reduce::Kind::min, select(inside & matches, place, input.count()), maxima.shape, taps));
  return select(first < input.count(), first, -1);
}

// The same place in the same channel, when the first spatial axis is the fastest.
Expr in_column_major_order(const Expr& place, const Extents& shape) {
  const Extent plane = element_count(std::span(shape).subspan(2));
  Expr turned = place / plane * plane;
  Extent from = plane;
  Extent to = 1;
  for (const Extent extent : std::span(shape).subspan(2)) {
    from /= std::max<Extent>(extent, 1);
    turned = turned + place / from % extent * to;
    to *= extent;
  }
  return select(place < 0, place, turned);
}

void lower_max_pool(Lowering& op) {
  const View& input = op.input(0, 3);
  const View maxima = pool(op, Pool::Kind::max, input);
  op.set_output(0, maxima);
  if (!op.has_output(1)) return;
  Expr place = indices_of_maxima(op, input, maxima);
  if (op.flag("storage_order")) place = in_column_major_order(place, input.shape);
  op.set_output(1, cast(place, DataType::i64));
}

// `add_up` sums the powers of the input's elements that each output covers.
template <class Sum>
void lower_norm(Lowering& op, const Sum& add_up) {
  const int64_t p = op.integer("p", 2);
  const View& input = op.input(0, 3);
  const Expr x = cast(load(input), DataType::f32);
  const Expr sum = load(add_up(p == 2 ? x * x : apply(Op::power, {magnitude(x), p})));
  const Expr root =
      p == 2 ? apply(Op::sqrt, {sum}) : apply(Op::power, {sum, p == 0 ? HUGE_VAL : 1 / double(p)});
  op.set_output(0, cast(root, input.type));
}

void lower_lp_pool(Lowering& op) {
  lower_norm(op,
             [&](const Expr& powers) { return pool(op, Pool::Kind::sum, op.builder.map(powers)); });
}

Axes spatial_axes(const View& input) { return axes_from(2, input.rank()); }

void lower_global_lp_pool(Lowering& op) {
  lower_norm(op, [&](const Expr& powers) {
    const View& input = op.input(0);
    return reduce_axes(op.builder, Reduce::Kind::sum, powers, input.shape, spatial_axes(input));
  });
}

void lower_global_average_pool(Lowering& op) {
  const View& input = op.input(0, 2);
  op.set_output(0, mean_of_axes(op.builder, load(input), input.shape, spatial_axes(input)));
}

void lower_global_max_pool(Lowering& op) {
  const View& input = op.input(0, 2);
  const View highest =
      reduce_axes(op.builder, Reduce::Kind::max, load(input), input.shape, spatial_axes(input));
  op.set_output(0, op.builder.row_major(highest, input.type));
}

}  // namespace

void add_pooling_operators(OperatorTable& table) {
  table["MaxPool"] = {
      .lower = lower_max_pool,
      .attributes = "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
      .check = check_window_rank,
      .limits = window_limits};
  table["AveragePool"] = {
      .lower = lower_average_pool,
      .attributes = "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
      .floats_only = true,
      .check = check_window_rank,
      .limits = window_limits};
  table["LpPool"] = {.lower = lower_lp_pool,
                     .attributes = "auto_pad ceil_mode dilations kernel_shape p pads strides",
                     .since = 2,
                     .floats_only = true,
                     .check = check_window_rank,
                     .limits = window_limits};
  table["GlobalLpPool"] = {
      .lower = lower_global_lp_pool, .attributes = "p", .since = 2, .floats_only = true};
  table["GlobalAveragePool"] = {.lower = lower_global_average_pool, .floats_only = true};
  table["GlobalMaxPool"] = {.lower = lower_global_max_pool, .floats_only = true};
}

}  // namespace embercl
