// Quantized operators. Products of integers are exact, and are computed in i32.
#include "plugin/ops/byte_product.hpp"
#include "plugin/ops/convolution.hpp"
#include "plugin/ops/matmul.hpp"
#include "plugin/ops/narrow_types.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"

namespace embercl {
namespace {

Expr as_f32(const Expr& value) { return cast(value, DataType::f32); }
Expr as_i32(const Expr& value) { return cast(value, DataType::i32); }

// Rounds to even, shifts and saturates. NaN gives the lowest value, as on the CPU.
Expr to_quantized(const Expr& steps, const Expr& zero_point, DataType type) {
  const DataType held = held_type(type);
  if (is_float(held) || type_size(held) > 2)
    fail(ErrorKind::unsupported, "quantizing to {} is not supported", type_name(type));
  const Expr value = apply(Op::round, {steps}) + as_f32(zero_point);
  const int unused_bits = has_four_bits(type) ? 4 : 0;
  const Expr lowest = double(lowest_value(held).integer >> unused_bits);
  const Expr highest = highest_value(held).integer >> unused_bits;
  return cast(select(value > lowest, minimum(value, highest), lowest), held);
}

// A scale or zero point: one for all, or one for each index of `axis` in a tensor of this rank.
Expr per_slice(Lowering& op, size_t index, int64_t axis, int rank) {
  if (!op.has_input(index)) return 0;
  const View& values = op.input(index);
  if (values.count() == 1) return load(op.builder.reshape(values, {}));
  return load(values.rank() > 1 ? values : along_axis(values, resolve_axis(axis, rank), rank));
}

// The same for QuantizeLinear and DequantizeLinear, which may also have one for each block.
Expr per_block(Lowering& op, size_t index) {
  const Extents& shape = op.input(0).shape;
  const int64_t block = op.integer("block_size", 0);
  if (block <= 0 || !op.has_input(index))
    return per_slice(op, index, op.integer("axis", 1), int(shape.size()));
  const View& values = op.input(index);
  const int axis = resolve_axis(op.integer("axis", 1), int(shape.size()));
  const int64_t size = std::min<int64_t>(block, INT32_MAX);
  Extents blocks = shape;
  blocks[axis] = ceil_div(shape[axis], size);
  const View spread = broadcast(values, blocks);
  Extents strides = spread.strides;
  strides[axis] = 0;
  return fetch(
      spread, linear_index(shape, strides) + coordinate(shape, axis) / size * spread.strides[axis]);
}

DataType output_type(const Lowering& op, DataType fallback) {
  const auto given = DataType(op.integer("output_dtype", 0));
  return given == DataType::undefined ? fallback : given;
}

void lower_quantize(Lowering& op) {
  const DataType type = output_type(op, op.has_input(2) ? op.input(2).type : DataType::u8);
  const Expr steps = exact_quotient(as_f32(op.load(0)), as_f32(per_block(op, 1)));
  op.set_output(0, op.builder.map(to_quantized(steps, per_block(op, 2), type), op.input(0).shape));
}

void lower_dequantize(Lowering& op) {
  const Expr steps = as_f32(as_i32(op.load(0)) - as_i32(per_block(op, 2)));
  const Expr value =
      cast_to_held(steps * as_f32(per_block(op, 1)), output_type(op, op.input(1).type));
  op.set_output(0, op.builder.map(value, op.input(0).shape));
}

std::string check_linear_quantization(const Node& node, const Graph& /*graph*/) {
  const DataType type = held_type(DataType(node.get<int64_t>("output_dtype", 0)));
  if (type != DataType::undefined && !is_device_type(type)) return type_refusal(type);
  const auto precision = DataType(node.get<int64_t>("precision", 0));
  return precision == DataType::undefined || precision == DataType::f32
             ? ""
             : sprint("dividing in {} is not supported", type_name(precision));
}

std::string check_quantize(const Node& node, const Graph& graph) {
  const DataType type = declared_type(node, graph, 2);
  return type_size(type) > 2 ? sprint("quantizing to {} is not supported", type_name(type))
                             : check_linear_quantization(node, graph);
}

void lower_dynamic_quantize(Lowering& op) {
  const View& input = op.input(0);
  const Expr x = as_f32(load(input));
  const auto extreme = [&](Reduce::Kind kind) {
    const View found = reduce_axes(op.builder, kind, x, input.shape, all_axes(input.rank()));
    return load(op.builder.reshape(found, {}));
  };
  const Expr low = minimum(extreme(Reduce::Kind::min), 0);
  const Expr high = maximum(extreme(Reduce::Kind::max), 0);
  const View scale = op.builder.map(select(equal(low, high), 1, exact_quotient(high - low, 255.0)));
  const View zero_point =
      op.builder.map(to_quantized(-exact_quotient(low, load(scale)), 0, DataType::u8));
  op.set_output(0, to_quantized(exact_quotient(x, load(scale)), load(zero_point), DataType::u8));
  op.set_output(1, scale);
  op.set_output(2, zero_point);
}

// The values less the zero point at this input, which may vary along `axis`.
View centred(Lowering& op, const View& values, size_t zero_point, int64_t axis) {
  return op.builder.map(
      as_i32(load(values)) - as_i32(per_slice(op, zero_point, axis, values.rank())), values.shape);
}

template <size_t Index>
View pack_integer_matrix(Lowering& op) {
  return pack_matrix_of_bytes(op.builder, op.input(Index, 1));
}

// The zero point at this input, if the node has one.
std::optional<View> zero_point_of(Lowering& op, size_t index, DataType type) {
  if (!op.has_input(index)) return std::nullopt;
  const View& zeros = op.input(index);
  expect(zeros.type == type, "an operand is {}, but its zero point is {}", type_name(type),
         type_name(zeros.type));
  return zeros.count() == 1 ? op.builder.reshape(zeros, {}) : zeros;
}

View left_zero_point(Lowering& op) {
  const DataType type = op.input(0).type;
  expect(is_byte(type), "the first operand is {}, but must be i8 or u8", type_name(type));
  return zero_point_of(op, 2, type).value_or(op.builder.of_elements(type, {}, {0}));
}

// Input 0 has its zero point at input 2.
View multiply_integers(Lowering& op, size_t right_index, size_t right_zero_point) {
  Builder& builder = op.builder;
  const View& left = op.input(0, 1);
  const View& right = op.input(right_index, 1);
  if (!op.is_packed() || !is_matrix_of_bytes(right)) {
    const View values = op.is_packed() ? op.packed() : right;
    return multiply_matrices(builder, centred(op, left, 2, -2),
                             centred(op, values, right_zero_point, -1));
  }
  expect(left.extent(-1) == right.shape[0], "the shapes {} and {} cannot be multiplied",
         shape_text(left.shape), shape_text(right.shape));
  View left_zero = left_zero_point(op);
  if (left_zero.rank() == 1) left_zero = builder.reshape(left_zero, {left_zero.count(), 1});
  Extents shape = left.shape;
  shape.insert(shape.begin(), 1);
  const Expr sums = multiply_bytes(builder,
                                   {builder.reshape(left, shape), left_zero, op.packed(),
                                    right.type, zero_point_of(op, right_zero_point, right.type)},
                                   [&](Extent n) {
                                     shape.back() = n;
                                     return builder.allocate(DataType::i32, shape);
                                   });
  shape.back() = right.shape[1];
  return builder.reshape(builder.map(sums, shape), {shape.begin() + 1, shape.end()});
}

// The two QLinear operators list each operand with its scale and zero point, then the output's.
void set_requantized_output(Lowering& op, const View& sums, int64_t left_axis, int64_t right_axis) {
  const auto scale = [&](size_t index, int64_t axis) {
    return as_f32(per_slice(op, index, axis, sums.rank()));
  };
  const View factor = op.builder.map(
      exact_quotient(scale(1, left_axis) * scale(4, right_axis), scale(6, left_axis)));
  const Expr value = to_quantized(as_f32(load(sums)) * load(factor),
                                  per_slice(op, 7, left_axis, sums.rank()), op.input(7).type);
  op.set_output(0, op.builder.map(value, sums.shape));
}

void lower_qlinear_matmul(Lowering& op) {
  set_requantized_output(op, multiply_integers(op, 3, 5), -2, -1);
}

// Depthwise weights are few, and their kernel takes no bytes.
bool takes_bytes(const Shape& weight_shape) {
  return !is_depthwise(weight_shape) && element_count(weight_shape) > 0;
}

template <size_t Index>
View pack_integer_convolution(Lowering& op) {
  Builder& builder = op.builder;
  const View& weights = op.input(Index, 3);
  expect(is_byte(weights.type), "the weights are {}, but must be i8 or u8",
         type_name(weights.type));
  const Shape shape = split_groups(op, weights);
  if (!takes_bytes(shape)) {
    const View wide = builder.map(as_i32(load(weights)), weights.shape);
    return pack_convolution(builder, builder.reshape(wide, extents_of(shape)));
  }
  const int64_t taps = element_count(std::span(shape).subspan(3));
  return pack_bytes(builder,
                    swap_last_axes(builder.reshape(weights, {shape[0], shape[1], shape[2], taps})));
}

// Padding stands for the zero point.
View convolve_integers(Lowering& op, size_t weights_index, size_t weights_zero_point) {
  Builder& builder = op.builder;
  const View& input = op.input(0, 3);
  const View& weights = op.input(weights_index, 3);
  const Shape shape = split_groups(op, weights);
  const WindowGeometry geometry = window_geometry(op, input, kernel_of(op, shape));
  if (!takes_bytes(shape)) {
    View packed = op.packed();
    if (op.has_input(weights_zero_point) && packed.count() > 0)
      packed = centred(op, packed, weights_zero_point, -1);
    return convolve(builder, centred(op, input, 2, 1), packed, shape, geometry);
  }

  const int64_t groups = shape[0];
  expect_channels(input, shape);
  const View pixels = to_channels_last(input);
  const auto new_output = [&](Extent n) {
    const Extents& extents = geometry.output;
    return builder.allocate(DataType::i32,
                            {pixels.shape[0], extents[0], extents[1], extents[2], groups * n});
  };
  const View output = new_output(shape[1]);
  if (input.count() == 0) {
    builder.fill({{output, 0}});
    return from_channels_last(output, input.rank());
  }
  const View left_zero = left_zero_point(op);
  expect(left_zero.rank() == 0, "the input must have one zero point");
  std::optional<View> weight_zero = zero_point_of(op, weights_zero_point, weights.type);
  if (weight_zero && weight_zero->rank() > 0)
    weight_zero = builder.reshape(*weight_zero, {groups, 1, 1, 1, 1, shape[1]});
  const Expr sums = multiply_bytes(builder,
                                   {groups_first(pixels, groups), left_zero, op.packed(),
                                    weights.type, weight_zero, geometry.window},
                                   [&](Extent n) { return groups_first(new_output(n), groups); });
  builder.fill({{groups_first(output, groups), sums}});
  return from_channels_last(output, input.rank());
}

void lower_qlinear_conv(Lowering& op) {
  set_requantized_output(op, add_channel_bias(op, convolve_integers(op, 3, 5), 8), 1, 1);
}

}  // namespace

void add_quantization_operators(OperatorTable& table) {
  // `saturate` concerns only 8-bit floats.
  table["QuantizeLinear"] = {.lower = lower_quantize,
                             .attributes = "axis block_size output_dtype precision saturate",
                             .folds = true,
                             .check = check_quantize,
                             .limits = "Divides in f32"};
  table["DequantizeLinear"] = {.lower = lower_dequantize,
                               .attributes = "axis block_size output_dtype",
                               .folds = true,
                               .check = check_linear_quantization};
  table["com.microsoft.QuantizeLinear"] = {
      .lower = lower_quantize, .attributes = "axis", .folds = true, .check = check_quantize};
  table["com.microsoft.DequantizeLinear"] = {
      .lower = lower_dequantize, .attributes = "axis", .folds = true};
  table["DynamicQuantizeLinear"] = {.lower = lower_dynamic_quantize, .floats_only = true};
  table["MatMulInteger"] = {
      .lower = [](Lowering& op) { op.set_output(0, multiply_integers(op, 1, 3)); },
      .pack = pack_integer_matrix<1>};
  table["QLinearMatMul"] = {
      .lower = lower_qlinear_matmul, .pack = pack_integer_matrix<3>, .packed_inputs = inputs_at(3)};
  table["ConvInteger"] = {
      .lower = [](Lowering& op) { op.set_output(0, convolve_integers(op, 1, 3)); },
      .attributes = "auto_pad dilations group kernel_shape pads strides",
      .check = check_window_rank,
      .pack = pack_integer_convolution<1>,
      .limits = window_limits};
  Operator& qlinear_conv = table["QLinearConv"] = table["ConvInteger"];
  qlinear_conv.lower = lower_qlinear_conv;
  qlinear_conv.pack = pack_integer_convolution<3>;
  qlinear_conv.packed_inputs = inputs_at(3);
}

}  // namespace embercl
