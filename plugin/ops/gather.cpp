// Operators that read at indices given in a tensor. An index out of range fails the run.
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// The index as an i32 from 0, where a negative one counts from the end.
Expr checked_index(const Lowering& op, const View& indices, int64_t extent) {
  expect(indices.type == DataType::i32 || indices.type == DataType::i64,
         "the indices have the type {}", type_name(indices.type));
  const Expr index = load(indices);
  return cast(
      require((index >= -extent) & (index < extent), select(index < 0, index + extent, index),
              sprint("{}: an index is out of range for an axis of {}", op.node.describe(), extent)),
      DataType::i32);
}

void lower_gather(Lowering& op) {
  const View& data = op.input(0, 1);
  const View& indices = op.input(1);
  const int axis = resolve_axis(op.integer("axis", 0), data.rank());
  const int64_t extent = data.shape[axis];
  const auto spliced = [&](Shape list, const Shape& middle) {
    list.insert(list.erase(list.begin() + axis), middle.begin(), middle.end());
    return list;
  };
  const Shape shape = spliced(data.shape, indices.shape);

  if (indices.count() == 1 && op.builder.is_known(indices)) {
    const int64_t index = op.integers(1)[0];
    expect(index >= -extent && index < extent, "the index {} is out of range for an axis of {}",
           index, extent);
    op.set_output(
        0, op.builder.reshape(slice(data, axis, index < 0 ? index + extent : index, 1), shape));
    return;
  }
  const View spread = op.builder.reshape(indices, spliced(Shape(data.rank(), 1), indices.shape));
  const Expr distance = linear_index(shape, spliced(data.strides, Shape(indices.rank(), 0))) +
                        checked_index(op, spread, extent) * data.strides[axis];
  op.set_output(0, op.builder.map(fetch(data, distance), shape, all_axes(int(shape.size()))));
}

void lower_gather_elements(Lowering& op) {
  const View& data = op.input(0, 1);
  const View& indices = op.input(1);
  const int axis = resolve_axis(op.integer("axis", 0), data.rank());
  for (int other = 0; other < data.rank(); ++other) {
    expect(indices.rank() == data.rank() &&
               (other == axis || indices.shape[other] <= data.shape[other]),
           "indices of shape {} do not suit data of shape {}", shape_text(indices.shape),
           shape_text(data.shape));
  }
  Shape strides = data.strides;
  strides[axis] = 0;
  const Expr distance = linear_index(indices.shape, strides) +
                        checked_index(op, indices, data.shape[axis]) * data.strides[axis];
  op.set_output(0, op.builder.map(fetch(data, distance), indices.shape));
}

}  // namespace

void add_gather_operators(OperatorTable& table) {
  table["Gather"] = {.lower = lower_gather, .attributes = "axis", .folds = true};
  table["GatherElements"] = {.lower = lower_gather_elements, .attributes = "axis", .folds = true};
}

}  // namespace embercl
