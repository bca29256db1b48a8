#include "plugin/ops/convolution.hpp"

#include <algorithm>
#include <utility>

#include "kernel_selector/families/operand_layout.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// The depthwise kernel has no notion of a spread input, so one is written out.
View spread_out(Builder& builder, const View& input, Window& window) {
  Extents shape = input.shape;
  for (int axis = 0; axis < 3; ++axis)
    shape[axis + 1] = (shape[axis + 1] - 1) * window[axis].spread + 1;
  Expr inside = cast(1, DataType::boolean);
  Expr distance = linear_index(shape, {input.strides[0], 0, 0, 0, input.strides[4]});
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t spread = std::exchange(window[axis].spread, 1);
    inside = inside & equal(coordinate(shape, axis + 1) % spread, 0);
    distance = distance + coordinate(shape, axis + 1) / spread * input.strides[axis + 1];
  }
  return same(shape, input.shape) ? input
                                  : builder.map(select(inside, fetch(input, distance), 0), shape);
}

bool is_narrow(const Builder& builder, const Shape& weight_shape) {
  return is_narrow_convolution(weight_shape[0], weight_shape[1], weight_shape[2],
                               element_count(std::span(weight_shape).subspan(3)),
                               builder.target().device);
}

View pack_conv(Lowering& op) {
  const View& weights = op.input(1, 3);
  return pack_convolution(op.builder,
                          op.builder.reshape(weights, extents_of(split_groups(op, weights))));
}

void lower_conv(Lowering& op) {
  const View& input = op.input(0, 3);
  const Shape weight_shape = split_groups(op, op.input(1, 3));
  const View output = convolve(op.builder, input, op.packed(), weight_shape,
                               window_geometry(op, input, kernel_of(op, weight_shape)));
  op.set_output(0, add_channel_bias(op, output, 2));
}

// A transposed convolution is a plain one over a spread input, with the window turned round.
View transposed_weights(Lowering& op) {
  const View& given = op.input(1, 3);
  View weights = op.builder.reshape(given, extents_of(split_groups(op, given)));
  for (int axis = 3; axis < weights.rank(); ++axis)
    weights = slice(weights, axis, weights.shape[axis] - 1, weights.shape[axis], -1);
  Axes order = all_axes(weights.rank());
  std::swap(order[1], order[2]);
  return permute(weights, order);
}

void lower_conv_transpose(Lowering& op) {
  const View& input = op.input(0, 3);
  Shape weight_shape = split_groups(op, op.input(1, 3));
  std::swap(weight_shape[1], weight_shape[2]);
  const View output = convolve(op.builder, input, op.packed(), weight_shape,
                               transposed_window_geometry(op, input, kernel_of(op, weight_shape)));
  op.set_output(0, add_channel_bias(op, output, 2));
}

// Inputs: that of a transposed convolution, and the results of its phases, as
// split_transposed_convolutions.cpp makes them.
void lower_interleave_phases(Lowering& op) {
  const Shape strides = op.node.get<Shape>("strides");
  const Shape firsts = op.node.get<Shape>("firsts");
  const Shape counts = op.node.get<Shape>("counts");
  const int64_t groups = op.node.get<int64_t>("group");
  const size_t rank = strides.size();
  const View& some = op.input(1);
  const Extent outputs = some.shape[1] / (groups * element_count(std::span(counts).first(rank)));
  // [images, groups, phases..., outputs, places...], which lie as [images, place, phase, ...].
  Extents apart{some.shape[0], groups};
  apart.insert(apart.end(), strides.begin(), strides.end());
  apart.push_back(outputs);
  apart.insert(apart.end(), some.shape.begin() + 2, some.shape.end());
  Axes order{0};
  Extents together{some.shape[0]};
  for (int i = 0; i < int(rank); ++i) {
    order.insert(order.end(), {3 + int(rank) + i, 2 + i});
    together.push_back(some.shape[2 + i] * strides[i]);
  }
  order.insert(order.end(), {1, 2 + int(rank)});
  together.push_back(groups * outputs);
  const View whole = op.builder.allocate(some.type, apart, order);
  std::vector<Piece> pieces;
  for (size_t kind = 0; kind + 1 < op.node.inputs.size(); ++kind) {
    View part = whole;
    for (size_t i = 0; i < rank; ++i)
      part = slice(part, 2 + int(i), firsts[kind * rank + i], counts[kind * rank + i]);
    pieces.push_back({part, load(op.builder.reshape(op.input(1 + kind), part.shape))});
  }
  op.builder.fill(std::move(pieces));

  View image = dense_view(whole.buffer, whole.type, together);
  for (int i = 0; i < int(rank); ++i) {
    const int64_t start = op.node.get<Shape>("starts")[i];
    const Extent count =
        (op.input(0).shape[2 + i] - 1) * strides[i] + op.node.get<Shape>("reaches")[i] - start;
    expect(count > 0, "an input of shape {} leaves no output", shape_text(op.input(0).shape));
    image = slice(image, 1 + i, start, count);
  }
  Axes planar = all_axes(image.rank());
  std::rotate(planar.begin() + 1, planar.end() - 1, planar.end());
  op.set_output(0, permute(image, planar));
}

}  // namespace

bool is_depthwise(const Shape& weight_shape) {
  return weight_shape[1] == 1 && weight_shape[2] == 1 && weight_shape.size() <= 5 &&
         weight_shape.back() <= max_depthwise_width;
}

View groups_first(const View& pixels, int64_t groups) {
  return permute(split_axis(pixels, 4, groups), {4, 0, 1, 2, 3, 5});
}

void expect_channels(const View& input, const Shape& weight_shape) {
  const int64_t channels = weight_shape[0] * weight_shape[2];
  expect(pin(input.shape[1]) == channels, "the input has {} channels, but the weights take {}",
         input.shape[1], channels);
}

Shape split_groups(const Lowering& op, const View& weights) {
  Shape shape = pin(weights.shape);
  const int64_t groups = op.integer("group", 1);
  expect(groups >= 1 && shape[0] % groups == 0, "{} groups do not divide {} channels", groups,
         shape[0]);
  shape[0] /= groups;
  shape.insert(shape.begin(), groups);
  return shape;
}

Shape kernel_of(const Lowering& op, const Shape& weight_shape) {
  Shape kernel(weight_shape.begin() + 3, weight_shape.end());
  expect(op.node.get<Shape>("kernel_shape", kernel) == kernel,
         "kernel_shape differs from the weights' {}", shape_text(kernel));
  return kernel;
}

View pack_convolution(Builder& builder, const View& weights) {
  const DataType type = builder.operand_type(weights);
  const Extent groups = weights.shape[0];
  const Extent taps = element_count(std::span(weights.shape).subspan(3));
  if (weights.count() == 0) return weights;
  // [groups, taps, inputs, outputs]
  const View source = permute(
      builder.reshape(weights, {groups, weights.shape[1], weights.shape[2], taps}), {0, 3, 2, 1});
  if (is_depthwise(pin(weights.shape))) {
    return builder.row_major(swap_last_axes(builder.reshape(source, {groups, taps})), weights.type);
  }
  if (is_narrow(builder, pin(weights.shape))) {
    const View rows = builder.padded_copy(permute(source, {1, 2, 0, 3}), weights.type, narrow_run);
    const View matrices = builder.reshape(rows, {taps * source.shape[2], groups, rows.extent(-1)});
    return slice(permute(matrices, {1, 0, 2}), 2, 0, source.shape[3]);
  }
  const Extents padded{
      groups, taps, round_up(source.shape[2], left_operand_multiple(type)),
      round_up(source.shape[3], right_operand_multiple(type, builder.target().device))};
  const View packed = builder.allocate(weights.type, padded);
  const Expr inside =
      (coordinate(padded, 2) < source.shape[2]) & (coordinate(padded, 3) < source.shape[3]);
  builder.fill(
      {{packed, padded == source.shape
                    ? load(source)
                    : select(inside, fetch(source, linear_index(padded, source.strides)), 0)}});
  return slice(builder.reshape(packed, {groups, taps * padded[2], padded[3]}), 2, 0,
               source.shape[3]);
}

View convolve(Builder& builder, const View& input, const View& packed, const Shape& weight_shape,
              const WindowGeometry& geometry) {
  const int64_t groups = weight_shape[0];
  const int64_t channels = weight_shape[2];
  expect_channels(input, weight_shape);
  const DataType type = builder.model_type(packed);
  expect(input.type == type, "the input is {}, but the weights are {}", type_name(input.type),
         type_name(type));
  const View pixels = to_channels_last(input);
  const Extents& extents = geometry.output;
  const View output = builder.allocate(
      type, {pixels.shape[0], extents[0], extents[1], extents[2], groups * weight_shape[1]});

  if (input.count() == 0 || packed.count() == 0) {
    builder.fill({{output, 0}});
    return from_channels_last(output, input.rank());
  }
  if (is_depthwise(weight_shape)) {
    Window window = geometry.window;
    const View dense = builder.row_major(spread_out(builder, pixels, window), type);
    builder.emit({.operation = Depthwise{window}, .inputs = {dense, packed}, .output = output});
    return from_channels_last(output, input.rank());
  }

  View left = groups_first(pixels, groups);
  // Weights that were packed as halves keep that padding when the node goes back to f32.
  const int64_t multiple =
      left_operand_multiple(packed.type == type ? builder.operand_type(packed) : packed.type);
  const bool narrow = is_narrow(builder, weight_shape);
  if (!narrow && (channels % multiple != 0 || !has_aligned_rows(left, multiple))) {
    left = builder.padded_copy(left, type, multiple);
  }
  builder.emit({.operation = Convolution{geometry.window, narrow},
                .inputs = {left, packed},
                .output = groups_first(output, groups)});
  return from_channels_last(output, input.rank());
}

View add_channel_bias(Lowering& op, const View& output, size_t index) {
  if (!op.has_input(index)) return output;
  return op.builder.map(load(output) + load(along_axis(op.input(index), 1, output.rank())),
                        output.shape);
}

void add_convolution_operators(OperatorTable& table) {
  table["Conv"] = {.lower = lower_conv,
                   .attributes = "auto_pad dilations group kernel_shape pads strides",
                   .floats_only = true,
                   .check = check_window_rank,
                   .pack = pack_conv,
                   .limits = window_limits};
  table["embercl.InterleavePhases"] = {.lower = lower_interleave_phases,
                                       .shape_inputs = inputs_at(0)};
  table["ConvTranspose"] = {
      .lower = lower_conv_transpose,
      .attributes =
          "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
      .floats_only = true,
      .check = check_window_rank,
      .pack = [](Lowering& op) { return pack_convolution(op.builder, transposed_weights(op)); },
      .limits = window_limits};
}

}  // namespace embercl
