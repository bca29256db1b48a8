// GridSample, in any number of spatial axes. Each axis gives a few taps for each point, and a
// reduction runs over all their combinations. AffineGrid makes such points.
#include "plugin/ops/formulas.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// Keeps a wild coordinate within an i32.
constexpr double max_sampled_position = 0x1p30;

int64_t taps_per_axis(const Lowering& op) {
  const auto mode = op.node.get<std::string>("mode", "linear");
  return mode == "nearest" ? 1 : mode.ends_with("linear") ? 2 : 4;
}

// From -1 and 1 at the ends of the axis to its indices.
Expr sampled_position(const Lowering& op, const Expr& normalized, Extent extent) {
  const Expr shifted = cast(normalized, DataType::f32) + 1;
  const Expr position =
      op.flag("align_corners") ? shifted * 0.5 * (extent - 1) : (shifted * extent - 1) * 0.5;
  return clamp(position, -max_sampled_position, max_sampled_position);
}

// Negative where the tap reads a zero.
Expr padded_index(const Lowering& op, const Expr& index, Extent extent) {
  const auto mode = op.node.get<std::string>("padding_mode", "zeros");
  if (mode == "border") return clamp(index, 0, extent - 1);
  if (mode == "reflection") return mirrored_index(index, extent, !op.flag("align_corners"));
  return select(index < extent, index, -1);
}

Expr tap_weight(const Expr& distance, int64_t taps) {
  if (taps == 2) return 1 - distance;
  constexpr double a = -0.75;
  return select(distance <= 1, (distance * (a + 2) - (a + 3)) * distance * distance + 1,
                (((distance - 5) * distance + 8) * distance - 4) * a);
}

void lower_grid_sample(Lowering& op) {
  const View& input = op.input(0, 3);
  const View& grid = op.input(1, 3);
  const int rank = input.rank();
  const int spatial_rank = rank - 2;
  expect(grid.rank() == rank && grid.shape[0] == input.shape[0] && grid.extent(-1) == spatial_rank,
         "a grid of shape {} does not suit an input of shape {}", shape_text(grid.shape),
         shape_text(input.shape));
  const int64_t taps = taps_per_axis(op);

  // [images, points..., channels], and then an axis of taps for each spatial one.
  Extents kept = grid.shape;
  kept.back() = input.shape[1];
  Extents shape = kept;
  shape.resize(rank + spatial_rank, taps);
  Extents strides(shape.size(), 0);
  strides[0] = input.strides[0];
  strides[rank - 1] = input.strides[1];

  Expr distance = linear_index(shape, strides);
  Expr inside = cast(1, DataType::boolean);
  Expr weight = 1.0;
  for (int axis = 0; axis < spatial_rank; ++axis) {
    const Extent extent = input.shape[2 + axis];
    // A point lists its coordinates from the last axis to the first.
    const View given = slice(grid, rank - 1, spatial_rank - 1 - axis, 1);
    Extents spread = given.shape;
    spread.resize(shape.size(), 1);
    const Expr position = sampled_position(op, load(op.builder.reshape(given, spread)), extent);
    spread[rank + axis] = taps;
    const Expr tap =
        taps == 1 ? math(Op::round, position)
                  : math(Op::floor, position) +
                        cast(coordinate(spread, rank + axis) - (taps / 2 - 1), DataType::f32);
    const Expr index = load(op.builder.map(padded_index(op, cast(tap, DataType::i32), extent)));
    inside = inside & (index >= 0);
    distance = distance + index * input.strides[2 + axis];
    if (taps > 1)
      weight = weight * load(op.builder.map(tap_weight(magnitude(tap - position), taps)));
  }
  const View sum =
      op.builder.reduce(Reduce::Kind::sum, select(inside, fetch(input, distance), 0) * weight, kept,
                        Extents(spatial_rank, taps));
  op.set_output(0, cast(load(permute(sum, inverse(with_axis_last(1, rank)))), input.type));
}

std::string check_grid_sample(const Node& node, const Graph& /*graph*/) {
  const std::string reason = check_choice(node, "mode", "nearest linear bilinear cubic bicubic");
  return reason.empty() ? check_choice(node, "padding_mode", "zeros border reflection") : reason;
}

void lower_affine_grid(Lowering& op) {
  const View& matrices = op.input(0);
  const Extents size = op.extents(1);
  const int axes = int(size.size()) - 2;
  expect((axes == 2 || axes == 3) && matrices.shape == Extents{size[0], axes, axes + 1},
         "matrices of shape {} do not suit images of shape {}", shape_text(matrices.shape),
         shape_text(size));
  Extents shape = size;
  shape.erase(shape.begin() + 1);
  shape.emplace_back(axes);
  Extents spread(shape.size(), 1);
  spread.front() = size[0];
  spread.back() = axes;
  const auto column = [&](int index) {
    return cast(load(op.builder.reshape(slice(matrices, 2, index, 1), spread)), DataType::f32);
  };
  Expr point = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const Extent extent = shape[axes - axis];
    const Expr twice = cast(coordinate(shape, axes - axis), DataType::f32) * 2;
    // A lone pixel is at the far corner, as in ONNX Runtime.
    const Expr position = op.flag("align_corners")
                              ? (twice - 2 * (extent - 1)) / greater(extent - 1, 1) + 1
                              : (twice + 1) / extent - 1;
    point = point + column(axis) * position;
  }
  op.set_output(0, op.builder.map(cast(point, matrices.type), shape));
}

}  // namespace

void add_grid_sample_operators(OperatorTable& table) {
  table["AffineGrid"] = {.lower = lower_affine_grid,
                         .attributes = "align_corners",
                         .host_inputs = inputs_at(1),
                         .floats_only = true};
  table["GridSample"] = {.lower = lower_grid_sample,
                         .attributes = "align_corners mode padding_mode",
                         .floats_only = true,
                         .check = check_grid_sample};
}

}  // namespace embercl
