#include "plugin/ops/reduction.hpp"

#include <algorithm>
#include <cmath>

#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

using Reduction = std::function<View(Builder&, const View&, const Axes&)>;

void set_reduced_output(Lowering& op, const View& reduced, const Axes& axes) {
  Shape shape;
  for (int axis = 0; axis < reduced.rank(); ++axis) {
    if (op.flag("keepdims", true) || std::ranges::count(axes, axis) == 0)
      shape.push_back(reduced.shape[axis]);
  }
  op.set_output(0, op.builder.reshape(reduced, shape));
}

Operator reduction(const Reduction& reduce) {
  const auto lower = [reduce](Lowering& op) {
    const View& input = op.input(0);
    Axes axes = resolve_axes(op.integers("axes", 1).value_or(Shape{}), input.rank());
    if (axes.empty() && !op.flag("noop_with_empty_axes")) axes = all_axes(input.rank());
    set_reduced_output(op, op.builder.row_major(reduce(op.builder, input, axes), input.type), axes);
  };
  return {.lower = lower,
          .attributes = "axes keepdims noop_with_empty_axes",
          .host_inputs = inputs_at(1),
          .folds = true};
}

Operator plain_reduction(Reduce::Kind kind) {
  return reduction([kind](Builder& builder, const View& input, const Axes& axes) {
    return reduce_axes(builder, kind, load(input), input.shape, axes);
  });
}

// Sums `term` of each element, and applies `last` to the sum.
Operator sum_of(Expr (*term)(const Expr&), std::optional<Op> last = {}) {
  return reduction([=](Builder& builder, const View& input, const Axes& axes) {
    const View sum = reduce_axes(builder, Reduce::Kind::sum, term(load(input)), input.shape, axes);
    return last ? builder.map(apply(*last, {cast(load(sum), DataType::f32)})) : sum;
  });
}

View log_sum_exp(Builder& builder, const View& input, const Axes& axes) {
  const Expr x = cast(load(input), DataType::f32);
  const Expr highest = load(reduce_axes(builder, Reduce::Kind::max, x, input.shape, axes));
  const Expr shift = select(magnitude(highest) < HUGE_VAL, highest, 0);
  const View sum =
      reduce_axes(builder, Reduce::Kind::sum, apply(Op::exp, {x - shift}), input.shape, axes);
  return builder.map(apply(Op::log, {load(sum)}) + shift);
}

Operator index_reduction(Reduce::Kind first, Reduce::Kind last) {
  const auto lower = [=](Lowering& op) {
    const View& input = op.input(0, 1);
    const int axis = resolve_axis(op.integer("axis", 0), input.rank());
    const View indices = reduce_axes(op.builder, op.flag("select_last_index") ? last : first,
                                     load(input), input.shape, {axis});
    expect(input.shape[axis] > 0 || indices.count() == 0, "the axis is empty");
    set_reduced_output(op, indices, {axis});
  };
  return {.lower = lower, .attributes = "axis keepdims select_last_index"};
}

}  // namespace

View reduce_axes(Builder& builder, Reduce::Kind kind, const Expr& source, const Shape& shape,
                 const Axes& axes) {
  // Both groups keep the order that they have in memory, so that their axes merge.
  Axes order = order_of_loads(source, shape);
  const auto is_kept = [&](int axis) { return std::ranges::count(axes, axis) == 0; };
  const auto kept_rank = std::stable_partition(order.begin(), order.end(), is_kept) - order.begin();
  Shape ordered = permute(dense_view(no_buffer, DataType::i32, shape), order).shape;
  const Expr turned = change_loads(
      source, [&](const View& view) { return permute(broadcast(view, shape), order); });
  const View reduced = builder.reduce(kind, turned, {ordered.begin(), ordered.begin() + kept_rank},
                                      {ordered.begin() + kept_rank, ordered.end()});
  std::fill(ordered.begin() + kept_rank, ordered.end(), 1);
  return permute(builder.reshape(reduced, ordered), inverse(order));
}

View mean_of_axes(Builder& builder, const Expr& source, const Shape& shape, const Axes& axes) {
  int64_t count = 1;
  for (const int axis : axes) count *= shape[axis];
  const View sum = reduce_axes(builder, Reduce::Kind::sum, source, shape, axes);
  return builder.map(cast(load(sum) / count, source->type));
}

void add_reduction_operators(OperatorTable& table) {
  table["ReduceSum"] = plain_reduction(Reduce::Kind::sum);
  table["ReduceProd"] = plain_reduction(Reduce::Kind::product);
  table["ReduceMax"] = plain_reduction(Reduce::Kind::max);
  table["ReduceMin"] = plain_reduction(Reduce::Kind::min);
  const auto square = [](const Expr& x) { return x * x; };
  table["ReduceL1"] = sum_of(magnitude);
  table["ReduceL2"] = sum_of(square, Op::sqrt);
  table["ReduceSumSquare"] = sum_of(square);
  table["ReduceLogSum"] = sum_of([](const Expr& x) { return x; }, Op::log);
  table["ReduceLogSumExp"] = reduction(log_sum_exp);
  table["ArgMax"] = index_reduction(Reduce::Kind::arg_max, Reduce::Kind::arg_max_last);
  table["ArgMin"] = index_reduction(Reduce::Kind::arg_min, Reduce::Kind::arg_min_last);
  table["ReduceMean"] = reduction([](Builder& builder, const View& input, const Axes& axes) {
    return mean_of_axes(builder, load(input), input.shape, axes);
  });
}

}  // namespace embercl
