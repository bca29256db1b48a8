// The operators on quantized tensors that ONNX Runtime's quantizer adds in its QOperator format.
#include "plugin/ops/byte_product.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// The scale is at this input, and the zero point at the next.
View quantized(Lowering& op, const View& values, size_t scale) {
  const View zero = op.has_input(scale + 1) ? op.input(scale + 1)
                                            : op.builder.of_elements(op.input(0).type, {}, {0});
  return op.lower_as("QuantizeLinear", {values, op.input(scale), zero}, 1)[0];
}

// Each operand is followed by its scale and zero point. The output's come last.
Operator on_dequantized(const std::string& name, size_t operands) {
  const auto lower = [=](Lowering& op) {
    std::vector<std::optional<View>> reals;
    for (size_t i = 0; i < 3 * operands; i += 3) {
      reals.emplace_back(op.lower_as(
          "DequantizeLinear", {op.input(i), op.input(i + 1), op.optional_input(i + 2)}, 1)[0]);
    }
    op.set_output(0, quantized(op, op.lower_as(name, reals, 1)[0], 3 * operands));
  };
  return {.lower = lower};
}

std::string check_channels_first(const Node& node, const Graph& /*graph*/) {
  return node.get<int64_t>("channels_last", 0) == 0 ? "" : "channels_last is not supported";
}

View matrix_at(const Lowering& op, size_t index, std::string_view transposes) {
  const View& matrix = op.input(index);
  expect(matrix.rank() == 2, "input {} has the shape {}, but must be a matrix", index,
         shape_text(matrix.shape));
  return op.flag(transposes) ? swap_last_axes(matrix) : matrix;
}

// Without a scale for the output, that is f32.
void lower_qgemm(Lowering& op) {
  const View sums = op.lower_as("MatMulInteger",
                                {matrix_at(op, 0, "transA"), matrix_at(op, 3, "transB"),
                                 op.optional_input(2), op.optional_input(5)},
                                1)[0];
  const Expr whole = op.has_input(6) ? load(sums) + op.load(6) : load(sums);
  const View reals = op.builder.map(
      cast(whole, DataType::f32) * (op.load(1) * op.load(4) * op.real("alpha", 1)), sums.shape);
  op.set_output(0, op.has_input(7) ? quantized(op, reals, 7) : reals);
}

}  // namespace

void add_qlinear_operators(OperatorTable& table) {
  table["com.microsoft.QLinearAdd"] = on_dequantized("Add", 2);
  table["com.microsoft.QLinearMul"] = on_dequantized("Mul", 2);
  table["com.microsoft.QLinearSigmoid"] = on_dequantized("Sigmoid", 1);
  Operator& pool = table["com.microsoft.QLinearGlobalAveragePool"] =
      on_dequantized("GlobalAveragePool", 1);
  pool.attributes = "channels_last";
  pool.check = check_channels_first;
  pool.limits = "Channels first";
  table["com.microsoft.QGemm"] = {
      .lower = lower_qgemm,
      .attributes = "alpha transA transB",
      .pack =
          [](Lowering& op) { return pack_matrix_of_bytes(op.builder, matrix_at(op, 3, "transB")); },
      .packed_inputs = inputs_at(3)};
}

}  // namespace embercl
