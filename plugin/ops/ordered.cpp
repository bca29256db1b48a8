// Operators that depend on the order of the elements along one axis.
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

Operator running_total(Reduce::Kind kind) {
  const auto lower = [kind](Lowering& op) {
    const View& input = op.input(0, 1);
    const Shape axis = op.integers(1);
    expect(axis.size() == 1, "it has {} axes to run along", axis.size());
    const Axes order = with_axis_last(resolve_axis(axis[0], input.rank()), input.rank());
    const View output = op.builder.allocate(input.type, input.shape, memory_order(input));
    op.builder.emit({.operation = Scan{kind, op.flag("exclusive"), op.flag("reverse")},
                     .source = load(permute(input, order)),
                     .output = permute(output, order)});
    op.set_output(0, output);
  };
  return {.lower = lower, .attributes = "exclusive reverse", .host_inputs = inputs_at(1)};
}

// The result is sorted even where the node does not ask for that.
void lower_top_k(Lowering& op) {
  const View& input = op.input(0, 1);
  const int axis = resolve_axis(op.integer("axis", -1), input.rank());
  const Extents k = op.node.has("k") ? Extents{op.integer("k", 0)} : op.extents(1);
  expect(k.size() == 1 && k[0] >= 0 && k[0] <= input.shape[axis],
         "it cannot take {} elements from an axis of {}", join(k), input.shape[axis]);
  Extents shape = input.shape;
  shape[axis] = k[0];
  const Axes order = with_axis_last(axis, input.rank());
  const View indices = op.builder.allocate(DataType::i32, shape);
  op.builder.emit({.operation = Sort{input.shape[axis], op.flag("largest", true)},
                   .source = load(permute(input, order)),
                   .output = permute(indices, order)});
  Extents strides = input.strides;
  strides[axis] = 0;
  const Expr distance = linear_index(shape, strides) + load(indices) * input.strides[axis];
  op.set_output(0, op.builder.map(fetch(input, distance), shape));
  op.set_output(1, cast(load(indices), DataType::i64));
}

}  // namespace

void add_ordered_operators(OperatorTable& table) {
  table["CumSum"] = running_total(Reduce::Kind::sum);
  table["CumProd"] = running_total(Reduce::Kind::product);
  table["TopK"] = {
      .lower = lower_top_k, .attributes = "axis k largest sorted", .host_inputs = inputs_at(1)};
}

}  // namespace embercl
