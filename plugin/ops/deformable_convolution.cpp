// DeformConv. It stores what each tap samples at each position, and multiplies that by the weights.
#include "plugin/ops/convolution.hpp"
#include "plugin/ops/formulas.hpp"
#include "plugin/ops/matmul.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// [groups, taps * channels of a group, outputs of a group].
View pack_deformable_weights(Lowering& op) {
  const Shape shape = split_groups(op, op.input(1, 3));
  const int64_t taps = element_count(std::span(shape).subspan(3));
  const View weights = op.builder.reshape(op.input(1), {shape[0], shape[1], shape[2], taps});
  return pack_right_operand(op.builder, op.builder.reshape(permute(weights, {0, 3, 2, 1}),
                                                           {shape[0], taps * shape[2], shape[1]}));
}

// Samples have the axes [images, positions, taps, sets of offsets, channels of a set].
class DeformedSamples {
 public:
  DeformedSamples(Lowering& op, const Shape& kernel, const WindowGeometry& geometry)
      : op_(op),
        input_(op.input(0)),
        rank_(input_.rank() - 2),
        kernel_(kernel),
        window_(std::span(geometry.window).last(rank_)),
        positions_(geometry.output.end() - rank_, geometry.output.end()),
        sets_(op.integer("offset_group", 1)) {
    expect(sets_ > 0 && input_.shape[1] % sets_ == 0, "{} channels do not form {} offset groups",
           input_.shape[1], sets_);
    shape_ = {input_.shape[0], element_count(positions_), element_count(kernel), sets_,
              input_.shape[1] / sets_};
  }

  View store() const {
    // The pixels around a sample, with a bit for each axis, are one more axis until they are added.
    const int corners = 1 << rank_;
    const Extents shape{shape_[0], shape_[1], shape_[2], sets_, 1, corners};
    const View offsets = for_each_tap(2, rank_);
    Expr distance = cast(0, DataType::i32);
    Expr inside = cast(1, DataType::boolean);
    Expr weight = op_.has_input(4) ? cast(load(for_each_tap(4, 1)), DataType::f32) : Expr(1.0);
    for (int axis = 0; axis < rank_; ++axis) {
      const Extent extent = input_.shape[2 + axis];
      const Expr shifted = cast(regular_place(shape, axis), DataType::f32) +
                           cast(load(slice(offsets, 5, axis, 1)), DataType::f32);
      // This keeps a wild place, or NaN, within an i32.
      const Expr place =
          load(op_.builder.map(select((shifted > -1) & (shifted < extent), shifted, -2),
                               {shape_[0], shape_[1], shape_[2], sets_, 1, 1}));
      const Expr side = coordinate(shape, 5) / (1 << axis) % 2;
      const Expr low = math(Op::floor, place);
      const Expr index = cast(low, DataType::i32) + side;
      inside = inside & (index >= 0) & (index < extent);
      distance = distance + index * input_.strides[2 + axis];
      weight = weight * select(side > 0, place - low, 1 - (place - low));
    }
    // A distance may be negative, so the lowest i32 stands for a pixel outside.
    const Expr outside = scalar(lowest_value(DataType::i32), DataType::i32);
    const View distances = op_.builder.map(select(inside, distance, outside), shape, all_axes(6));
    const View weights = op_.builder.map(weight, shape, all_axes(6));

    const Expr start = linear_index(
        shape_, {input_.strides[0], 0, 0, input_.strides[1] * shape_[4], input_.strides[1]});
    Expr sum = 0.0;
    for (int corner = 0; corner < corners; ++corner) {
      const auto of_corner = [&](View view) {
        view = slice(view, 5, corner, 1);
        view.shape.pop_back();
        view.strides.pop_back();
        return load(view);
      };
      const Expr found = of_corner(distances) > outside;
      const Expr pixel = fetch(input_, start + select(found, of_corner(distances), 0));
      sum = sum + select(found, cast(pixel, DataType::f32), 0) * of_corner(weights);
    }
    return op_.builder.map(cast(sum, input_.type), shape_, all_axes(5));
  }

 private:
  // An input [images, sets * taps * each, positions...] as [images, positions, taps, sets, 1,
  // each].
  View for_each_tap(size_t index, int each) const {
    Extents expected{shape_[0], sets_ * shape_[2] * each};
    expected.insert(expected.end(), positions_.begin(), positions_.end());
    const View& view = op_.input(index);
    expect(view.shape == expected, "input {} has the shape {}, but needs {}", index,
           shape_text(view.shape), shape_text(expected));
    return permute(op_.builder.reshape(view, {shape_[0], sets_, shape_[2], 1, each, shape_[1]}),
                   {0, 5, 2, 1, 3, 4});
  }

  // Where a plain convolution's tap would read.
  Expr regular_place(const Extents& shape, int axis) const {
    const Extents pairs{1, shape[1], shape[2], 1, 1, 1};
    const Expr position = coordinate(pairs, 1) /
                          element_count(std::span(positions_).subspan(axis + 1)) % positions_[axis];
    const Expr tap =
        coordinate(pairs, 2) / element_count(std::span(kernel_).subspan(axis + 1)) % kernel_[axis];
    return position * window_[axis].stride + tap * window_[axis].dilation - window_[axis].pad_begin;
  }

  Lowering& op_;
  const View& input_;
  int rank_;
  const Shape& kernel_;
  std::span<const WindowAxis> window_;
  Extents positions_;
  Extent sets_;
  Extents shape_;
};

void lower_deformable_convolution(Lowering& op) {
  Builder& builder = op.builder;
  const View& input = op.input(0, 3);
  const Shape weight_shape = split_groups(op, op.input(1, 3));
  expect_channels(input, weight_shape);
  const Shape kernel = kernel_of(op, weight_shape);
  // As on the CPU, a window that does not fit may leave an empty output.
  const WindowGeometry geometry = pooling_geometry(op, input, kernel);
  const View samples = DeformedSamples(op, kernel, geometry).store();

  const int64_t groups = weight_shape[0];
  const Extent rows = samples.shape[0] * samples.shape[1];
  const Extent taps = samples.shape[2];
  const View grouped =
      permute(builder.reshape(samples, {rows, taps, groups, weight_shape[2]}), {2, 0, 1, 3});
  const View products = multiply_matrices(
      builder, builder.reshape(grouped, {groups, rows, taps * weight_shape[2]}), op.packed());
  Extents shape{input.shape[0]};
  shape.insert(shape.end(), geometry.output.end() - std::ssize(kernel), geometry.output.end());
  shape.emplace_back(groups * weight_shape[1]);
  const View pixels = builder.reshape(permute(products, {1, 0, 2}), shape);
  op.set_output(0,
                add_channel_bias(op, permute(pixels, inverse(with_axis_last(1, input.rank()))), 3));
}

}  // namespace

void add_deformable_convolution_operators(OperatorTable& table) {
  table["DeformConv"] = {.lower = lower_deformable_convolution,
                         .attributes = "dilations group kernel_shape offset_group pads strides",
                         .floats_only = true,
                         .check = check_window_rank,
                         .pack = pack_deformable_weights,
                         .limits = window_limits};
}

}  // namespace embercl
