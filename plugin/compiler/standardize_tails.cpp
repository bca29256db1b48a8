// A network's convolutions differ in whether they add a bias and a residual, and in how they clamp.
// Adding zeros and clamping at infinity costs next to nothing in a run, while each further program
// costs a cold start a third of a second.
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// Collects the loads of `result + load + load ...`, in the order in which they are added.
bool match_sum(const Expr& expr, std::vector<Expr>& addends) {
  if (expr->op == Op::result) return true;
  if (expr->op != Op::add) return false;
  const size_t operand = expr->inputs[1]->op == Op::load ? 1 : 0;
  if (expr->inputs[operand]->op != Op::load || !match_sum(expr->inputs[1 - operand], addends))
    return false;
  addends.push_back(expr->inputs[operand]);
  return true;
}

bool is_bias(const View& view, int first_row_axis) {
  for (int axis = first_row_axis; axis + 1 < view.rank(); ++axis) {
    if (is_long(view.shape[axis]) && !same(view.strides[axis], 0)) return false;
  }
  return true;
}

void standardize(Primitive& primitive, int batch_rank, bool takes_residual, DataType bias_type) {
  const View& output = primitive.output;
  Expr sum = primitive.tail;
  Expr low = scalar(lowest_value(DataType::f32), DataType::f32);
  Expr high = scalar(highest_value(DataType::f32), DataType::f32);
  if (sum->op == Op::clamp && sum->inputs[1]->op == Op::scalar &&
      sum->inputs[2]->op == Op::scalar) {
    low = sum->inputs[1];
    high = sum->inputs[2];
    sum = Expr(sum->inputs[0]);
  }
  std::vector<Expr> addends;
  if (!match_sum(sum, addends)) return;
  if (addends.empty() || !is_bias(addends.front()->view, batch_rank)) {
    Extents strides(output.rank(), 0);
    strides.back() = 1;
    addends.insert(addends.begin(), load({zero_buffer, bias_type, output.shape, strides}));
  }
  if (takes_residual && addends.size() == 1)
    addends.push_back(load({zero_buffer, output.type, output.shape, output.strides}));
  Expr value = result(DataType::f32);
  for (const Expr& addend : addends) value = value + addend;
  primitive.tail = clamp(value, low, high);
}

}  // namespace

void standardize_tails(PrimitiveGraph& graph) {
  for (Primitive& primitive : graph.primitives) {
    // The prologue of one row makes the kernel one of its own anyway, and a small one.
    if (primitive.replaces_input() || !is_float(primitive.output.type) ||
        primitive.inputs.empty() || !is_float(primitive.inputs[0].type))
      continue;
    const DataType bias_type = primitive.in_halves ? DataType::f32 : primitive.inputs[0].type;
    if (const MatMul* matmul = primitive.as<MatMul>())
      standardize(primitive, matmul->batch_rank, true, bias_type);
    if (primitive.as<CompressedMatMul>() != nullptr) standardize(primitive, 0, true, bias_type);
    if (primitive.as<Convolution>() != nullptr) standardize(primitive, 1, true, bias_type);
    if (primitive.as<Depthwise>() != nullptr) standardize(primitive, 0, false, bias_type);
  }
}

}  // namespace embercl
