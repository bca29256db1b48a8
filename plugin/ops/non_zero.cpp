// Operators that pick the elements at which a tensor is not zero.
#include "plugin/ops/expansion.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// Gives the positions, followed by others, and how many they are.
void lower_find_non_zero(Lowering& op) {
  Builder& builder = op.builder;
  const Extent count = op.input(0).count();
  if (count == 0) {
    op.set_output(0, builder.allocate(DataType::i32, {0}));
    op.set_output(1, builder.of_elements(DataType::i64, {1}, {0}));
    return;
  }
  const View listed = builder.allocate(DataType::i32, {count + 1});
  builder.emit({.operation = Compact{},
                .source = cast(load(builder.reshape(op.input(0), {count})), DataType::boolean),
                .output = listed});
  op.set_output(0, listed);
  op.set_output(1, cast(load(slice(listed, 0, count, 1)), DataType::i64));
}

// Gives the coordinates of positions in the second input. As in ONNX Runtime, a scalar has one.
void lower_unravel(Lowering& op) {
  const View& positions = op.input(0);
  const Extents shape = op.input(1).rank() == 0 ? Extents{1} : op.input(1).shape;
  const View output = op.builder.allocate(DataType::i64, {std::ssize(shape), positions.count()});
  const Extents strides = dense_view(no_buffer, DataType::i32, shape).strides;
  const Expr row = coordinate(output.shape, 0);
  Expr found = load(positions);
  for (size_t axis = 1; axis < shape.size(); ++axis)
    found = select(row >= axis, found % strides[axis - 1], found);
  Expr stride = cast(1, DataType::i32);
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis)
    stride = select(equal(row, axis), cast(strides[axis], DataType::i32), stride);
  op.builder.fill({{output, shape.size() == 1 ? found : found / stride}});
  op.set_output(0, output);
}

std::vector<Node> expand_non_zero(const Node& node, Graph& graph) {
  Expansion steps(node, graph);
  steps.add_own("Unravel", {steps.non_zero_positions(node.input(0)), node.input(0)}, {});
  return steps.finish();
}

// A condition may be shorter than the axis, and ONNX Runtime ignores what is past its end.
std::vector<Node> expand_compress(const Node& node, Graph& graph) {
  Expansion steps(node, graph);
  const auto flat = [&](ValueId value) { return steps.add("Reshape", {value, steps.list_of(-1)}); };
  const ValueId data = node.has("axis") ? node.input(0) : flat(node.input(0));
  const ValueId axis = steps.list_of(node.get<int64_t>("axis", 0));
  const ValueId extent = steps.add("Gather", {steps.add("Shape", {data}), axis});
  const ValueId condition = steps.add("Slice", {flat(node.input(1)), steps.list_of(0), extent});
  steps.add("Gather", {data, steps.non_zero_positions(condition)});
  return steps.finish();
}

}  // namespace

void add_non_zero_operators(OperatorTable& table) {
  table["NonZero"] = {.since = 9, .expand = expand_non_zero, .check = check_arity<1, 1, 1>};
  table["Compress"] = {
      .attributes = "axis", .since = 9, .expand = expand_compress, .check = check_arity<2, 2, 1>};
  table["embercl.FindNonZero"] = {.lower = lower_find_non_zero};
  table["embercl.Unravel"] = {.lower = lower_unravel, .shape_inputs = inputs_at(1)};
}

}  // namespace embercl
