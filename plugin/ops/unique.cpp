// Unique, as a sort of the slices and a list of the places at which a new value starts.
#include <algorithm>

#include "plugin/ops/expansion.hpp"
#include "plugin/ops/gather.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

struct Slices {
  View data;
  int axis = 0;
};

Slices slices_of(const Lowering& op) {
  const View& input = op.input(0);
  if (op.node.has("axis")) return {input, resolve_axis(op.integer("axis", 0), input.rank())};
  return {op.builder.reshape(input, {input.count()})};
}

View ascending_order(Builder& builder, const View& list) {
  View order = builder.allocate(DataType::i32, list.shape);
  builder.emit({.operation = Sort{list.count()}, .source = load(list), .output = order});
  return order;
}

// Element i of `values` goes to `places[i]`. The places are a permutation.
View put_in_places(Builder& builder, const View& values, const View& places) {
  View output = builder.allocate(values.type, values.shape);
  builder.emit(
      {.operation = Scatter{1},
       .inputs = {builder.row_major(places, DataType::i32), builder.row_major(values, values.type)},
       .source = load(values),
       .output = output});
  return output;
}

Expr element_at(const View& list, const Expr& index) {
  return fetch(list, index * list.strides[0]);
}

// Gives the sorted order of the slices, and for each place in it whether a new value starts there.
// All NaNs are one value.
void lower_order_slices(Lowering& op) {
  Builder& builder = op.builder;
  const auto [data, axis] = slices_of(op);
  const Extents list{data.shape[axis]};
  const Expr place = coordinate(list, 0);
  if (data.count() == 0) {
    op.set_output(0, builder.map(place, list));
    op.set_output(1, builder.map(equal(place, 0), list));
    return;
  }
  Axes axes = with_axis_last(axis, data.rank());
  std::rotate(axes.begin(), axes.end() - 1, axes.end());
  const View turned = permute(data, axes);
  const Extent width = element_count(std::span(turned.shape).subspan(1));
  const View rows = builder.reshape(turned, {list[0], width});
  const bool is_list = same(width, 1);
  const View order = is_list ? ascending_order(builder, builder.reshape(rows, list))
                             : builder.allocate(DataType::i32, list);
  if (!is_list)
    builder.emit({.operation = SortSlices{width}, .source = load(rows), .output = order});

  const Extents shape = is_list ? list : rows.shape;
  const Expr own = coordinate(shape, 0);
  const auto element = [&](const Expr& at) {
    const Expr start = element_at(order, at) * rows.strides[0];
    return fetch(rows, is_list ? start : start + linear_index(shape, {0, rows.strides[1]}));
  };
  const Expr a = element(own);
  const Expr b = element(maximum(own - 1, 0));
  const Expr is_new = equal(own, 0) | logical_not(equal(a, b) | (is_nan(a) & is_nan(b)));
  op.set_output(0, order);
  op.set_output(
      1, is_list ? builder.map(is_new, list)
                 : builder.reduce(Reduce::Kind::max, cast(is_new, DataType::i32), list, {width}));
}

// Takes the data, both results of OrderSlices, and the places at which new values start.
void lower_collect_unique(Lowering& op) {
  Builder& builder = op.builder;
  const auto [data, axis] = slices_of(op);
  const View& order = op.input(1);
  const View& starts = op.input(3);
  const Extents& list = starts.shape;
  // The sort is stable, so each run starts with its value's first occurrence.
  const View firsts = builder.map(element_at(order, load(starts)), list);
  const bool is_sorted = op.flag("sorted", true);
  const View runs =
      is_sorted ? dense_view(no_buffer, DataType::i32, list) : ascending_order(builder, firsts);
  const View indices = is_sorted ? firsts : builder.map(element_at(firsts, load(runs)), list);
  op.set_output(0, gather(op, data, indices, axis));
  op.set_output(1, cast(load(indices), DataType::i64));

  if (op.has_output(2)) {
    const View started = builder.allocate(DataType::i32, order.shape);
    builder.emit(
        {.operation = Scan{}, .source = cast(op.load(2), DataType::i32), .output = started});
    Expr entry = load(started) - 1;
    if (!is_sorted) {
      const View numbers = builder.map(coordinate(list, 0), list);
      entry = element_at(put_in_places(builder, numbers, runs), entry);
    }
    const View entries = builder.map(cast(entry, DataType::i64), order.shape);
    op.set_output(2, put_in_places(builder, entries, order));
  }
  if (op.has_output(3)) {
    const Expr next = load(runs) + 1;
    const Expr end = select(next < list[0], element_at(starts, next), order.count());
    op.set_output(3, builder.map(cast(end - element_at(starts, load(runs)), DataType::i64), list));
  }
}

std::vector<Node> expand_unique(const Node& node, Graph& graph) {
  Expansion steps(node, graph);
  const ValueId data = node.input(0);
  const std::vector<ValueId> sorted =
      steps.add_own("OrderSlices", {data}, {DataType::i32, DataType::undefined});
  steps.add_own("CollectUnique", {data, sorted[0], sorted[1], steps.non_zero_positions(sorted[1])},
                {});
  return steps.finish();
}

}  // namespace

void add_unique_operators(OperatorTable& table) {
  table["Unique"] = {.attributes = "axis sorted",
                     .since = 11,
                     .expand = expand_unique,
                     .check = check_arity<1, 1, 4>,
                     .limits = "All NaNs are one value, the greatest"};
  table["embercl.OrderSlices"] = {.lower = lower_order_slices};
  table["embercl.CollectUnique"] = {.lower = lower_collect_unique};
}

}  // namespace embercl
