// Quantized operators. Products of integers are exact, and are computed on i32 operands.
#include "plugin/ops/convolution.hpp"
#include "plugin/ops/exact_math.hpp"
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

// An input less its zero point, which may vary along `axis`.
View centred(Lowering& op, size_t index, size_t zero_point, int64_t axis) {
  const View& input = op.input(index, 1);
  return op.builder.map(as_i32(load(input)) - as_i32(per_slice(op, zero_point, axis, input.rank())),
                        input.shape);
}

View pack_integer_matrix(Lowering& op) {
  return pack_right_operand(op.builder, op.builder.row_major(op.input(1, 1), DataType::i32));
}

// The right operand keeps its zero point so that it can be packed. That is made up for afterwards.
void lower_matmul_integer(Lowering& op) {
  const View left = centred(op, 0, 2, -2);
  const View product = multiply_matrices(op.builder, left, op.packed());
  if (!op.has_input(3)) {
    op.set_output(0, product);
    return;
  }
  View sums = reduce_axes(op.builder, Reduce::Kind::sum, load(left), left.shape, {left.rank() - 1});
  const int right_rank = op.input(1).rank();
  if (right_rank == 1) sums = op.builder.reshape(sums, product.shape);
  const Expr zero_point = as_i32(per_slice(op, 3, -1, right_rank));
  op.set_output(0, op.builder.map(load(product) - load(sums) * zero_point, product.shape));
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
  const View left = centred(op, 0, 2, -2);
  set_requantized_output(op, multiply_matrices(op.builder, left, centred(op, 3, 5, -1)), -2, -1);
}

// Padding stands for the zero point, so that is taken off first.
View convolve_integers(Lowering& op, size_t weights_index, size_t weights_zero_point) {
  const View& input = op.input(0, 3);
  const Shape shape = split_groups(op, op.input(weights_index, 3));
  const View weights =
      op.builder.reshape(centred(op, weights_index, weights_zero_point, 0), extents_of(shape));
  const View packed = pack_convolution(op.builder, weights);
  return convolve(op.builder, centred(op, 0, 2, 1), packed, shape,
                  window_geometry(op, input, kernel_of(op, shape)));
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
  table["MatMulInteger"] = {.lower = lower_matmul_integer, .pack = pack_integer_matrix};
  table["QLinearMatMul"] = {.lower = lower_qlinear_matmul};
  table["ConvInteger"] = {
      .lower = [](Lowering& op) { op.set_output(0, convolve_integers(op, 1, 3)); },
      .attributes = "auto_pad dilations group kernel_shape pads strides",
      .check = check_window_rank,
      .limits = window_limits};
  table["QLinearConv"] = table["ConvInteger"];
  table["QLinearConv"].lower = lower_qlinear_conv;
}

}  // namespace embercl
