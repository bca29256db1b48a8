#include "plugin/ops/scaled_matmul.hpp"

#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

void lower_matmul_integer_to_float(Lowering& op) {
  op.set_output(0, multiply_quantized(op, quantized_input(op, 0, 2, 4),
                                      quantized_input(op, 1, 3, 5), op.optional_input(6)));
}

void lower_dynamic_quantize_matmul(Lowering& op) {
  const std::vector<View> left = op.lower_as("DynamicQuantizeLinear", {op.input(0)}, 3);
  op.set_output(0, multiply_quantized(op, {left[0], left[1], left[2]}, quantized_input(op, 1, 2, 3),
                                      op.optional_input(4)));
}

}  // namespace

Quantized quantized_input(const Lowering& op, size_t values, size_t scale, size_t zero_point) {
  return {op.input(values), op.input(scale), op.optional_input(zero_point)};
}

View multiply_quantized(Lowering& op, const Quantized& left, const Quantized& right,
                        const std::optional<View>& bias) {
  const View sums = op.lower_as(
      "MatMulInteger", {left.values, right.values, left.zero_point, right.zero_point}, 1)[0];
  const auto factor = [&](const View& scale) {
    return cast(load(scale.count() == 1 ? op.builder.reshape(scale, {}) : scale), DataType::f32);
  };
  Expr value = cast(load(sums), DataType::f32) * (factor(left.scale) * factor(right.scale));
  if (bias) value = value + load(*bias);
  return op.builder.map(cast(value, right.scale.type), sums.shape);
}

View pack_quantized(Lowering& op) { return operator_table().at("MatMulInteger").pack(op); }

void add_scaled_matmul_operators(OperatorTable& table) {
  table["com.microsoft.MatMulIntegerToFloat"] = {.lower = lower_matmul_integer_to_float,
                                                 .pack = pack_quantized};
  table["com.microsoft.DynamicQuantizeMatMul"] = {
      .lower = lower_dynamic_quantize_matmul, .floats_only = true, .pack = pack_quantized};
}

}  // namespace embercl
