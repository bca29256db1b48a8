#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"
#include "plugin/ops/window_geometry.hpp"

namespace embercl {
namespace {

View pool(Lowering& op, Pool::Kind kind, const View& input) {
  const WindowGeometry geometry = window_geometry(op, input, op.node.get<Shape>("kernel_shape"));
  const View pixels = to_channels_last(input);
  const Shape& extents = geometry.output;
  const View output = op.builder.allocate(
      input.type, {pixels.shape[0], extents[0], extents[1], extents[2], pixels.shape[4]});
  op.builder.emit({.operation = Pool{kind, geometry.window}, .inputs = {pixels}, .output = output});
  return from_channels_last(output, input.rank());
}

void lower_average_pool(Lowering& op) {
  const auto kind =
      op.flag("count_include_pad") ? Pool::Kind::average_with_padding : Pool::Kind::average;
  op.set_output(0, pool(op, kind, op.input(0, 3)));
}

std::string check_max_pool(const Node& node, const Graph& graph) {
  return node.output(1) != no_value ? "the output of indices is not supported"
                                    : check_window_rank(node, graph);
}

Axes spatial_axes(const View& input) {
  Axes axes = all_axes(input.rank());
  axes.erase(axes.begin(), axes.begin() + 2);
  return axes;
}

void lower_global_average_pool(Lowering& op) {
  const View& input = op.input(0, 2);
  op.set_output(0, mean_of_axes(op.builder, load(input), input.shape, spatial_axes(input)));
}

void lower_global_max_pool(Lowering& op) {
  const View& input = op.input(0, 2);
  const View highest =
      reduce_axes(op.builder, Reduce::Kind::max, load(input), input.shape, spatial_axes(input));
  op.set_output(0, op.builder.row_major(highest, input.type));
}

}  // namespace

void add_pooling_operators(OperatorTable& table) {
  table["MaxPool"] = {
      .lower = [](Lowering& op) { op.set_output(0, pool(op, Pool::Kind::max, op.input(0, 3))); },
      .attributes = "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
      .check = check_max_pool};
  table["AveragePool"] = {
      .lower = lower_average_pool,
      .attributes = "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
      .floats_only = true,
      .check = check_window_rank};
  table["GlobalAveragePool"] = {.lower = lower_global_average_pool, .floats_only = true};
  table["GlobalMaxPool"] = {.lower = lower_global_max_pool, .floats_only = true};
}

}  // namespace embercl
