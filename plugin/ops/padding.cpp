// Operators that put other values around, or in place of, part of a tensor.
#include <algorithm>

#include "plugin/ops/formulas.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// The elements to add before and after an axis. A negative number removes them.
struct Margin {
  Extent before = 0;
  Extent after = 0;
};

Expr index_within(const Expr& index, Extent extent, std::string_view mode) {
  if (mode == "edge") return clamp(index, 0, extent - 1);
  if (mode == "reflect") return mirrored_index(index, extent, false);
  return mode == "wrap" ? (index % extent + extent) % extent : index;
}

View pad(Builder& builder, View input, std::vector<Margin> margins, std::string_view mode,
         const Expr& filler) {
  Extents shape = input.shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    auto& [before, after] = margins[axis];
    const Extent extent = input.shape[axis];
    shape[axis] = extent + before + after;
    expect(shape[axis] >= 0, "the pads remove more than the {} elements of axis {}", extent, axis);
    const Extent first = before < 0 ? std::min(-before, extent) : 0;
    const Extent end = after < 0 ? std::max(extent + after, first) : extent;
    input = slice(input, axis, first, end - first);
    before = std::max<Extent>(before, 0);
  }
  if (same(shape, input.shape)) return input;
  expect(mode == "constant" || input.count() > 0 || element_count(shape) == 0,
         "an empty tensor has no elements to repeat");

  Extents strides = input.strides;
  Expr inside = cast(1, DataType::boolean);
  Expr distance = cast(0, DataType::i32);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Extent extent = input.shape[axis];
    if (same(shape[axis], extent)) continue;
    const Expr index = coordinate(shape, axis) - margins[axis].before;
    inside = inside & (index >= 0) & (index < extent);
    distance = distance + index_within(index, extent, mode) * input.strides[axis];
    strides[axis] = 0;
  }
  const Expr element = fetch(input, distance + linear_index(shape, strides));
  View output = builder.allocate(input.type, shape, order_of_loads(load(input), input.shape));
  builder.fill({{output, mode == "constant" ? select(inside, element, filler) : element}});
  return output;
}

void lower_pad(Lowering& op) {
  const View& input = op.input(0);
  const Extents pads = op.extents("pads", 1).value_or(Extents{});
  const Axes all = all_axes(input.rank());
  const Shape axes = op.integers("axes", 3).value_or(Shape(all.begin(), all.end()));
  expect(pads.size() == 2 * axes.size(), "it has {} pads for {} axes", pads.size(), axes.size());
  std::vector<Margin> margins(input.rank());
  // An axis that is named twice takes its last pads.
  for (size_t i = 0; i < axes.size(); ++i)
    margins[resolve_axis(axes[i], input.rank())] = {pads[i], pads[axes.size() + i]};
  const Expr filler = op.has_input(2) && op.input(2).count() > 0
                          ? load(op.builder.reshape(op.input(2), {}))
                          : Expr(op.real("value", 0));
  op.set_output(
      0, pad(op.builder, input, margins, op.node.get<std::string>("mode", "constant"), filler));
}

std::string check_pad(const Node& node, const Graph& /*graph*/) {
  return check_choice(node, "mode", "constant edge reflect wrap");
}

void lower_center_crop_pad(Lowering& op) {
  const View& input = op.input(0);
  const Extents extents = op.extents(1);
  const Axes axes = op.node.has("axes") ? resolve_axes(op.node.get<Shape>("axes"), input.rank())
                                        : all_axes(input.rank());
  expect(extents.size() == axes.size(), "it has {} extents for {} axes", extents.size(),
         axes.size());
  std::vector<Margin> margins(input.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Extent added = extents[i] - input.shape[axes[i]];
    margins[axes[i]] = {added / 2, added - added / 2};
  }
  op.set_output(0, pad(op.builder, input, margins, "constant", 0));
}

// How far each element lies to the right of the main diagonal of its matrix.
Expr diagonal_of(const Extents& shape) {
  Extents strides(shape.size(), 0);
  strides.end()[-2] = -1;
  strides.end()[-1] = 1;
  return cast(linear_index(shape, strides), DataType::i64);
}

void lower_trilu(Lowering& op) {
  const View& input = op.input(0, 2);
  const Expr limit = op.has_input(1) ? load(op.builder.reshape(op.input(1), {})) : Expr(0);
  const Expr diagonal = diagonal_of(input.shape);
  const Expr is_kept = op.flag("upper", true) ? diagonal >= limit : diagonal <= limit;
  op.set_output(0, select(is_kept, load(input), 0));
}

void lower_eye_like(Lowering& op) {
  const View& input = op.input(0, 2);
  op.set_output(0, cast(equal(diagonal_of(input.shape), op.integer("k", 0)),
                        DataType(op.integer("dtype", int64_t(input.type)))));
}

std::string check_eye_like(const Node& node, const Graph& /*graph*/) {
  return type_refusal(DataType(node.get<int64_t>("dtype", int64_t(DataType::f32))));
}

}  // namespace

void add_padding_operators(OperatorTable& table) {
  table["Pad"] = {.lower = lower_pad,
                  .attributes = "mode pads value",
                  .since = 2,
                  .host_inputs = inputs_at(1, 3),
                  .folds = true,
                  .check = check_pad};
  table["CenterCropPad"] = {.lower = lower_center_crop_pad,
                            .attributes = "axes",
                            .host_inputs = inputs_at(1),
                            .folds = true};
  table["Trilu"] = {.lower = lower_trilu, .attributes = "upper", .folds = true};
  table["EyeLike"] = {.lower = lower_eye_like,
                      .attributes = "dtype k",
                      .shape_inputs = inputs_at(0),
                      .folds = true,
                      .check = check_eye_like};
}

}  // namespace embercl
