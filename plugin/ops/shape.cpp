// Operators that read or change a shape, or make a tensor from one. Most only make a view.
#include <algorithm>
#include <cmath>

#include "plugin/ops/evaluate.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

void lower_shape(Lowering& op) {
  const Shape& shape = op.input(0).shape;
  const auto rank = int64_t(shape.size());
  const auto position = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const int64_t start = position(op.integer("start", 0));
  const int64_t end = std::max(start, position(op.integer("end", rank)));
  op.set_output(
      0, op.builder.constant(Tensor::from_values(
             DataType::i64, {end - start}, Shape(shape.begin() + start, shape.begin() + end))));
}

void lower_size(Lowering& op) {
  op.set_output(
      0, op.builder.constant(Tensor::from_values(DataType::i64, {}, Shape{op.input(0).count()})));
}

void lower_reshape(Lowering& op) {
  const View& input = op.input(0);
  Shape shape = op.integers(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 || op.flag("allowzero")) continue;
    expect(axis < input.shape.size(), "the shape {} copies an axis that {} lacks",
           shape_text(shape), shape_text(input.shape));
    shape[axis] = input.shape[axis];
  }
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    *free = input.count() / std::max<int64_t>(element_count(shape), 1);
  }
  op.set_output(0, op.builder.reshape(input, shape));
}

void lower_flatten(Lowering& op) {
  const View& input = op.input(0);
  const int64_t given = op.integer("axis", 1);
  const int axis = given == input.rank() ? input.rank() : resolve_axis(given, input.rank());
  const std::span<const int64_t> shape = input.shape;
  op.set_output(0, op.builder.reshape(input, {element_count(shape.first(axis)),
                                              element_count(shape.subspan(axis))}));
}

void lower_squeeze(Lowering& op) {
  const View& input = op.input(0);
  const Axes axes = resolve_axis_set(op.integers("axes", 1).value_or(Shape{}), input.rank());
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool removed = axes.empty() ? input.shape[axis] == 1 : std::ranges::count(axes, axis) > 0;
    expect(!removed || input.shape[axis] == 1, "axis {} of {} is not 1", axis,
           shape_text(input.shape));
    if (!removed) shape.push_back(input.shape[axis]);
  }
  op.set_output(0, op.builder.reshape(input, shape));
}

void lower_unsqueeze(Lowering& op) {
  const View& input = op.input(0);
  const Shape given = op.integers("axes", 1).value_or(Shape{});
  expect(given.size() <= 32, "it adds {} axes", given.size());
  Axes axes = resolve_axes(given, input.rank() + int(given.size()));
  std::ranges::sort(axes);
  Shape shape = input.shape;
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  op.set_output(0, op.builder.reshape(input, shape));
}

void lower_expand(Lowering& op) {
  op.set_output(0, broadcast(op.input(0), broadcast_shapes(op.input(0).shape, op.integers(1))));
}

void lower_constant_of_shape(Lowering& op) {
  const auto value =
      op.node.get<Tensor>("value", Tensor::from_values<float>(DataType::f32, {1}, {0}));
  expect(value.count() == 1, "its value has {} elements", value.count());
  op.set_output(
      0, broadcast(op.builder.reshape(op.builder.constant(value.clone()), {}), op.integers(0)));
}

int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& step) {
  if (is_float(start.type)) {
    const double count = std::ceil((limit.real_at(0) - start.real_at(0)) / step.real_at(0));
    expect(count < 0x1p62, "it never ends");
    return count > 0 ? int64_t(count) : 0;
  }
  const int64_t from = start.integer_at(0);
  const int64_t to = limit.integer_at(0);
  const int64_t stride = step.integer_at(0);
  if (stride > 0 ? to <= from : to >= from) return 0;
  // The distance between two integers may need all 64 bits.
  const uint64_t distance = uint64_t(std::max(from, to)) - uint64_t(std::min(from, to));
  const uint64_t count = (distance - 1) / (stride > 0 ? uint64_t(stride) : -uint64_t(stride)) + 1;
  expect(count < uint64_t{1} << 62, "it never ends");
  return int64_t(count);
}

void lower_range(Lowering& op) {
  const Tensor start = op.host_input(0);
  const Tensor limit = op.host_input(1);
  const Tensor step = op.host_input(2);
  expect(start.count() == 1 && limit.count() == 1 && step.count() == 1,
         "its inputs must be scalars");
  expect(step.real_at(0) != 0, "it never ends");
  const Shape shape{range_length(start, limit, step)};
  const auto number = [&](const Tensor& tensor) {
    return scalar(element_of(tensor, 0), tensor.type);
  };
  const Expr index = cast(coordinate(shape, 0), is_float(start.type) ? DataType::f32 : start.type);
  op.set_output(0, cast(index * number(step) + number(start), start.type));
}

void lower_dropout(Lowering& op) {
  const bool trains = op.has_input(2) && op.integers(2) != Shape{0};
  if (trains &&
      (!op.has_input(1) || op.input(1).count() != 1 || op.host_input(1).real_at(0) != 0)) {
    fail(ErrorKind::unsupported, "training mode is not supported");
  }
  op.set_output(0, op.input(0));
  const DataType mask_type = op.node.opset < 10 ? op.input(0).type : DataType::boolean;
  op.set_output(1, broadcast(op.builder.map(cast(1, mask_type), {}), op.input(0).shape));
}

std::string check_dropout(const Node& node, const Graph& graph) {
  if (node.input(2) == no_value) return {};
  const std::optional<Tensor>& trains = graph.values[node.input(2)].constant;
  return trains && trains->count() == 1 && trains->integer_at(0) == 0
             ? ""
             : "training mode is not supported";
}

}  // namespace

void add_shape_operators(OperatorTable& table) {
  const InputSet first = inputs_at(0);
  const InputSet second = inputs_at(1);
  table["Identity"] = {.lower = [](Lowering& op) { op.set_output(0, op.input(0)); }, .folds = true};
  table["Dropout"] = {.lower = lower_dropout,
                      .attributes = "ratio seed",
                      .since = 7,
                      .host_inputs = inputs_at(1, 2),
                      .folds = true,
                      .check = check_dropout,
                      .limits = "Not in training mode"};
  table["Shape"] = {
      .lower = lower_shape, .attributes = "start end", .shape_inputs = first, .folds = true};
  table["Size"] = {.lower = lower_size, .shape_inputs = first, .folds = true};
  table["Reshape"] = {.lower = lower_reshape,
                      .attributes = "allowzero",
                      .since = 5,
                      .host_inputs = second,
                      .folds = true};
  table["Flatten"] = {.lower = lower_flatten, .attributes = "axis", .folds = true};
  table["Squeeze"] = {
      .lower = lower_squeeze, .attributes = "axes", .host_inputs = second, .folds = true};
  table["Unsqueeze"] = {
      .lower = lower_unsqueeze, .attributes = "axes", .host_inputs = second, .folds = true};
  table["Expand"] = {.lower = lower_expand, .host_inputs = second, .folds = true};
  table["ConstantOfShape"] = {
      .lower = lower_constant_of_shape, .attributes = "value", .host_inputs = first, .folds = true};
  table["Range"] = {.lower = lower_range,
                    .attributes = "stash_type",
                    .host_inputs = inputs_at(0, 1, 2),
                    .folds = true};
}

}  // namespace embercl
