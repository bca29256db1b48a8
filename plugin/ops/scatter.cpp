// Operators that write at indices given in a tensor. An index out of range fails the run.
#include <algorithm>

#include "plugin/ops/gather.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

std::optional<Op> scatter_reduction(const Lowering& op, DataType type) {
  const auto name = op.node.get<std::string>("reduction", "none");
  const bool is_logical = type == DataType::boolean;
  if (name == "add") return is_logical ? Op::bit_or : Op::add;
  if (name == "mul") return Op::multiply;
  if (name == "max") return Op::maximum;
  return name == "min" ? std::optional(Op::minimum) : std::nullopt;
}

// The first `rank` axes of the data as a view whose offsets number the slots.
View slots_of(const View& data, int rank) {
  return dense_view(no_buffer, DataType::i32, {data.shape.begin(), data.shape.begin() + rank});
}

// `slot` has the shape `count`, and `updates` has that followed by the axes of one slot.
void scatter(Lowering& op, int slot_rank, const Expr& slot, const Extents& count) {
  Builder& builder = op.builder;
  const View& data = op.input(0);
  const View& updates = op.input(2);
  Extents expected = count;
  expected.insert(expected.end(), data.shape.begin() + slot_rank, data.shape.end());
  expect(updates.shape == expected, "the updates have the shape {}, but need {}",
         shape_text(updates.shape), shape_text(expected));
  if (updates.count() == 0) {
    op.set_output(0, data);
    return;
  }
  const Extent total = element_count(count);
  const View slots =
      builder.reshape(builder.map(slot, count, all_axes(int(count.size()))), {total});
  const std::optional<Op> combine = scatter_reduction(op, data.type);
  std::vector<View> inputs{slots, builder.row_major(updates, data.type)};
  if (combine) {
    inputs.push_back(builder.allocate(DataType::i32, {total}));
    builder.emit({.operation = Sort{total}, .source = load(slots), .output = inputs.back()});
  }
  const View output = builder.allocate(data.type, data.shape);
  builder.emit({.operation = Scatter{slot_rank, combine},
                .inputs = std::move(inputs),
                .source = load(data),
                .output = output});
  op.set_output(0, output);
}

void lower_scatter_elements(Lowering& op) {
  const int rank = op.input(0, 1).rank();
  const View& indices = op.input(1);
  const int axis = resolve_axis(op.integer("axis", 0), rank);
  scatter(op, rank, element_distance(op, slots_of(op.input(0), rank), indices, axis),
          indices.shape);
}

void lower_scatter_nd(Lowering& op) {
  const View& tuples = op.input(1, 1);
  const int rank = int(std::min<int64_t>(pin(tuples.extent(-1)), op.input(0).rank()));
  const Extents count(tuples.shape.begin(), tuples.shape.end() - 1);
  scatter(op, rank, tuple_distance(op, slots_of(op.input(0), rank), tuples, 0, count), count);
}

std::string check_scatter(const Node& node, const Graph& /*graph*/) {
  return check_choice(node, "reduction", "none add mul max min");
}

// Each batch has one run of updates, so each element can tell whether it lies in that.
void lower_tensor_scatter(Lowering& op) {
  const View& cache = op.input(0, 2);
  const View& update = op.input(1, 2);
  const int axis = resolve_axis(op.integer("axis", -2), cache.rank());
  const Extent extent = cache.shape[axis];
  Extents expected = cache.shape;
  if (update.rank() == cache.rank()) expected[axis] = std::min(update.shape[axis], extent);
  expect(axis > 0 && update.shape == expected, "an update of shape {} does not suit axis {} of {}",
         shape_text(update.shape), axis, shape_text(cache.shape));
  const Extent length = update.shape[axis];
  const bool wraps = op.node.get<std::string>("mode", "linear") == "circular";
  Expr step = coordinate(cache.shape, axis);
  if (op.has_input(2)) {
    const Expr start = load(along_axis(op.input(2), 0, cache.rank()));
    const Expr fits = wraps ? start >= 0 : (start >= 0) & (start <= extent - length);
    step = step - cast(require(fits, start % extent,
                               sprint("{}: a write index is out of range", op.node.describe())),
                       DataType::i32);
    step = select(step < 0, step + extent, step);
  }
  Extents strides = update.strides;
  strides[axis] = 0;
  const Expr updated =
      fetch(update, linear_index(cache.shape, strides) + step * update.strides[axis]);
  op.set_output(0, op.builder.map(select(step < length, updated, load(cache)), cache.shape));
}

std::string check_tensor_scatter(const Node& node, const Graph& /*graph*/) {
  return check_choice(node, "mode", "linear circular");
}

}  // namespace

void add_scatter_operators(OperatorTable& table) {
  table["Scatter"] = {.lower = lower_scatter_elements, .attributes = "axis"};
  table["ScatterElements"] = {
      .lower = lower_scatter_elements, .attributes = "axis reduction", .check = check_scatter};
  table["ScatterND"] = {
      .lower = lower_scatter_nd, .attributes = "reduction", .check = check_scatter};
  table["TensorScatter"] = {
      .lower = lower_tensor_scatter, .attributes = "axis mode", .check = check_tensor_scatter};
}

}  // namespace embercl
