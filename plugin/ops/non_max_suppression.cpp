// NonMaxSuppression, as a sort of each class's scores and a list of the places that are kept.
#include "plugin/ops/expansion.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// An input of one element, or 0 where it is left out.
Expr setting_of(const Lowering& op, size_t index, DataType type, const Extents& shape) {
  if (!op.has_input(index)) return cast(0, type);
  const View& input = op.input(index);
  expect(input.count() == 1, "input {} has {} elements, but needs one", index, input.count());
  return cast(load(broadcast(op.builder.reshape(input, {}), shape)), type);
}

// Gives the boxes of each class by falling score, and whether each of those is kept.
void lower_suppress_boxes(Lowering& op) {
  Builder& builder = op.builder;
  const View& boxes = op.input(0);
  const View& scores = op.input(1);
  const Extents& shape = scores.shape;
  expect(scores.rank() == 3 && boxes.shape == Extents{shape[0], shape[2], 4},
         "boxes of shape {} do not suit scores of shape {}", shape_text(boxes.shape),
         shape_text(shape));
  expect(is_float(boxes.type) && is_float(scores.type), "its boxes and scores must be floats");
  const View order = builder.allocate(DataType::i32, shape);
  const View kept = builder.allocate(DataType::boolean, shape);
  op.set_output(0, order);
  op.set_output(1, kept);
  if (scores.count() == 0) return;

  Expr key = cast(load(scores), DataType::f32);
  Expr is_candidate = cast(1, DataType::boolean);
  if (op.has_input(4)) {
    const Expr least = setting_of(op, 4, DataType::f32, shape);
    const Expr distance = linear_index(shape, {scores.strides[0], scores.strides[1], 0}) +
                          load(order) * scores.strides[2];
    is_candidate = cast(fetch(scores, distance), DataType::f32) > least;
    // NaN would come before the candidates.
    key = select(key > least, key, scalar(lowest_value(DataType::f32), DataType::f32));
  }
  builder.emit({.operation = Sort{shape[2], true}, .source = key, .output = order});

  const Expr limit = clamp(setting_of(op, 2, DataType::i64, {}), 0, shape[2]);
  const Expr overlap = setting_of(op, 3, DataType::f32, {});
  const Expr checked = require((overlap >= 0) & (overlap <= 1), overlap,
                               sprint("{}: iou_threshold must be from 0 to 1", op.node.describe()));
  builder.emit({.operation = Suppress{op.flag("center_point_box")},
                .inputs = {builder.row_major(boxes, boxes.type), order,
                           builder.map(cast(limit, DataType::i32), {}),
                           builder.map(bit_cast(checked, DataType::u32), {})},
                .source = is_candidate,
                .tail = cast(result(DataType::i32), DataType::boolean),
                .output = kept});
}

// Gives the batch, the class and the box for each of some positions in that order.
void lower_name_boxes(Lowering& op) {
  const View order = op.builder.row_major(op.input(0), DataType::i32);
  const Extents shape{op.input(1).count(), 3};
  const Expr position = load(along_axis(op.input(1), 0, 2));
  const Expr row = position / order.shape[2];
  const Expr column = coordinate(shape, 1);
  const Expr named = select(equal(column, 0), row / order.shape[1],
                            select(equal(column, 1), row % order.shape[1], fetch(order, position)));
  op.set_output(0, op.builder.map(cast(named, DataType::i64), shape, {0, 1}));
}

std::vector<Node> expand_suppression(const Node& node, Graph& graph) {
  Expansion steps(node, graph);
  const std::vector<ValueId> sorted =
      steps.add_own("SuppressBoxes", node.inputs, {DataType::i32, DataType::boolean});
  steps.add_own("NameBoxes", {sorted[0], steps.non_zero_positions(sorted[1])}, {});
  return steps.finish();
}

std::string check_suppression(const Node& node, const Graph& graph) {
  const auto form = node.get<int64_t>("center_point_box", 0);
  if (form != 0 && form != 1) return sprint("center_point_box={} is not supported", form);
  return check_arity<2, 5, 1>(node, graph);
}

}  // namespace

void add_non_max_suppression_operators(OperatorTable& table) {
  table["NonMaxSuppression"] = {.attributes = "center_point_box",
                                .since = 10,
                                .expand = expand_suppression,
                                .check = check_suppression};
  table["embercl.SuppressBoxes"] = {.lower = lower_suppress_boxes};
  table["embercl.NameBoxes"] = {.lower = lower_name_boxes};
}

}  // namespace embercl
