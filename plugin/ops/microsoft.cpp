// The fused operators that ONNX Runtime's optimizers leave in a model.
#include "plugin/ops/formulas.hpp"
#include "plugin/ops/matmul.hpp"
#include "plugin/ops/normalization.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// An activation of the first input plus the second, if there is one.
Operator after_bias(Expr (*activation)(const Expr&)) {
  const auto lower = [activation](Lowering& op) {
    op.set_output(0, activation(op.has_input(1) ? op.load(0) + op.load(1) : op.load(0)));
  };
  return {.lower = lower, .floats_only = true};
}

void lower_quick_gelu(Lowering& op) {
  op.set_output(0, swish(op.load(0), op.real("alpha", 1.702F)));
}

View fused_operand(const Lowering& op, size_t index) {
  View view = op.input(index, 1);
  if (view.rank() < 2) return view;
  if (op.flag(index == 0 ? "transBatchA" : "transBatchB")) {
    Axes order = with_axis_last(0, view.rank() - 1);
    order.push_back(view.rank() - 1);
    view = permute(view, order);
  }
  return op.flag(index == 0 ? "transA" : "transB") ? swap_last_axes(view) : view;
}

void lower_fused_matmul(Lowering& op) {
  const View product = multiply_matrices(op.builder, fused_operand(op, 0),
                                         op.is_packed() ? op.packed() : fused_operand(op, 1));
  op.set_output(0, load(product) * op.real("alpha", 1));
}

std::string check_no_statistics(const Node& node, const Graph& /*graph*/) {
  return node.output(1) == no_value && node.output(2) == no_value
             ? ""
             : "the outputs of statistics are not supported";
}

// A skip with fewer batches than the input starts over when it runs out.
View repeated_skip(Lowering& op) {
  const Extents& shape = op.input(0).shape;
  const View& skip = op.input(1);
  if (shape.size() != 3 || skip.rank() != 3 || same(skip.shape[0], 1) ||
      skip.shape[0] == shape[0] || skip.shape[0] <= 1)
    return skip;
  Extents rounds = skip.shape;
  rounds.insert(rounds.begin(), ceil_div(shape[0], skip.shape[0]));
  const View repeated =
      op.builder.reshape(broadcast(skip, rounds), {rounds[0] * rounds[1], rounds[2], rounds[3]});
  return slice(repeated, 0, 0, shape[0]);
}

// The inputs are two addends, the scale, a shift if the mean is removed, and a third addend.
Operator skip_normalization(Normalize::Kind kind) {
  const auto lower = [kind](Lowering& op) {
    const bool shifts = kind == Normalize::Kind::standardize;
    const size_t bias = shifts ? 4 : 3;
    const View& input = op.input(0, 1);
    const Expr pair = load(input) + load(repeated_skip(op));
    const View sum = op.builder.map(op.has_input(bias) ? pair + op.load(bias) : pair, input.shape);
    Expr value =
        load(normalize_axes(op.builder, kind, sum, {sum.rank() - 1}, op.real("epsilon", 1e-12F))) *
        op.load(2);
    if (shifts && op.has_input(3)) value = value + op.load(3);
    op.set_output(0, op.builder.map(value, sum.shape));
    op.set_output(3, sum);
  };
  return {.lower = lower,
          .attributes = "epsilon",
          .floats_only = true,
          .check = check_no_statistics,
          .limits = "No outputs of statistics"};
}

}  // namespace

void add_microsoft_operators(OperatorTable& table) {
  table["com.microsoft.Gelu"] = after_bias(gelu);
  table["com.microsoft.BiasGelu"] = after_bias(gelu);
  table["com.microsoft.FastGelu"] = after_bias(gelu_by_tanh);
  table["com.microsoft.QuickGelu"] = {
      .lower = lower_quick_gelu, .attributes = "alpha", .floats_only = true};
  table["com.microsoft.FusedMatMul"] = {
      .lower = lower_fused_matmul,
      .attributes = "alpha transA transB transBatchA transBatchB",
      .floats_only = true,
      .pack = [](Lowering& op) { return pack_right_operand(op.builder, fused_operand(op, 1)); }};
  table["com.microsoft.SkipLayerNormalization"] = skip_normalization(Normalize::Kind::standardize);
  table["com.microsoft.SkipSimplifiedLayerNormalization"] =
      skip_normalization(Normalize::Kind::root_mean_square);
  // ONNX Runtime keeps this one in ONNX's own domain.
  table["SimplifiedLayerNormalization"] = {.lower = lower_rms_normalization,
                                           .attributes = "axis epsilon stash_type",
                                           .floats_only = true,
                                           .check = check_no_statistics,
                                           .limits = "No outputs of statistics"};
}

}  // namespace embercl
