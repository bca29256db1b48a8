#include "plugin/ops/rotary.hpp"

#include "plugin/ops/attention.hpp"
#include "plugin/ops/gather.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// `shape` is [batch, heads, tokens] and two more axes, of which `angle_axis` runs over the angles.
Expr angle_of(const View& table, const Rotation& rotation, const Extents& shape, int angle_axis) {
  expect(table.rank() == (rotation.position ? 2 : 3) && table.extent(-1) >= rotation.pairs,
         "a table of shape {} does not give {} angles for each token", shape_text(table.shape),
         rotation.pairs);
  const auto spread = [&](const View& view) {
    const View wide = broadcast(view, {shape[0], shape[2], rotation.pairs});
    Extents strides{wide.strides[0], 0, wide.strides[1], 0, 0};
    strides[angle_axis] = wide.strides[2];
    return View{wide.buffer, wide.type, shape, strides, wide.offset};
  };
  if (!rotation.position) return load(spread(slice(table, 2, 0, rotation.pairs)));
  const Expr row = change_loads(rotation.position, [&](View view) {
    view.shape.emplace_back(1);
    view.strides.emplace_back(0);
    return spread(view);
  });
  return fetch(table, row * table.strides[0] + coordinate(shape, angle_axis) * table.strides[1]);
}

Extent pairs_of(const Lowering& op, const View& heads) {
  const int64_t given = op.integer("rotary_embedding_dim", 0);
  const int64_t turned = given == 0 ? pin(heads.shape[3]) : given;
  expect(turned % 2 == 0, "{} elements cannot be rotated in pairs", turned);
  return turned / 2;
}

// Gives the output the form of the input.
void set_rotated_output(Lowering& op, const View& heads, const Rotation& rotation) {
  const View output = rotate(op.builder, heads, rotation);
  op.set_output(0, op.input(0).rank() == 4 ? output : by_token(op.builder, output));
}

void lower_rotary_embedding(Lowering& op) {
  const View heads = by_head(op.builder, op.input(0), op.integer("num_heads", 0));
  Rotation rotation{
      op.input(1, 2), op.input(2, 2), {}, pairs_of(op, heads), op.flag("interleaved")};
  if (op.has_input(3)) {
    const Extent rows = lesser(rotation.cosines.shape[0], rotation.sines.shape[0]);
    rotation.position = checked_index(op, op.input(3), rows);
  }
  set_rotated_output(op, heads, rotation);
}

void lower_microsoft_rotary_embedding(Lowering& op) {
  const View& input = op.input(0, 3);
  const View& ids = op.input(1);
  const Extent rows = op.input(2, 2).shape[0];
  // Unless it is told how much to rotate, a head is as wide as the tables allow.
  const int64_t width = 2 * pin(op.input(2).shape[1]);
  const int64_t count = op.integer("rotary_embedding_dim", 0) == 0 && width > 0
                            ? pin(input.extent(-1)) / width
                            : op.integer("num_heads", 0);
  const View heads = by_head(op.builder, input, count);
  const Extent pairs = pairs_of(op, heads);
  const Expr position =
      ids.rank() == 2 ? load(ids) : positions_from(op.builder, ids, heads.shape[2]);
  set_rotated_output(op, heads,
                     {leading_elements(op.builder, op.input(2), {rows, pairs}),
                      leading_elements(op.builder, op.input(3), {rows, pairs}),
                      checked_row(op, position, rows, "position"), pairs, op.flag("interleaved")});
}

std::string check_microsoft_rotary_embedding(const Node& node, const Graph& /*graph*/) {
  return node.get<int64_t>("is_packed_batching", 0) == 0 ? "" : "packed batching is not supported";
}

}  // namespace

View rotate(Builder& builder, const View& input, const Rotation& rotation) {
  const Extent size = pin(input.shape[3]);
  const Extent turned = 2 * rotation.pairs;
  expect(turned >= 0 && turned <= size, "{} of a head's {} elements cannot be rotated", turned,
         size);
  // The two elements of a pair lie along an axis of their own.
  const int pair_axis = rotation.interleaved ? 4 : 3;
  const int angle_axis = rotation.interleaved ? 3 : 4;
  Extents shape = input.shape;
  shape[3] = rotation.pairs;
  shape.insert(shape.begin() + pair_axis, 2);
  const auto paired = [&](const View& view) {
    return builder.reshape(slice(view, 3, 0, turned), shape);
  };
  const View pairs = paired(input);
  const Expr cosine = angle_of(rotation.cosines, rotation, shape, angle_axis);
  const Expr sine = angle_of(rotation.sines, rotation, shape, angle_axis);
  const Expr across = load(slice(pairs, pair_axis, 1, 2, -1)) * sine;
  const Expr is_first = equal(coordinate(shape, pair_axis), 0);

  View output = builder.allocate(input.type, input.shape, order_of_loads(load(input), input.shape));
  builder.fill(
      {{paired(output), load(pairs) * cosine + select(is_first, -across, across)},
       {slice(output, 3, turned, size - turned), load(slice(input, 3, turned, size - turned))}});
  return output;
}

Expr positions_from(Builder& builder, const View& ids, Extent tokens) {
  return cast(load(leading_elements(builder, ids, {})), DataType::i64) +
         cast(coordinate({tokens}, 0), DataType::i64);
}

View leading_elements(Builder& builder, const View& view, const Extents& shape) {
  if (same(view.shape, shape)) return view;
  const Extent count = element_count(shape);
  expect(count <= view.count(), "a tensor of shape {} stands where {} is needed",
         shape_text(view.shape), shape_text(shape));
  return builder.reshape(slice(builder.reshape(view, {view.count()}), 0, 0, count), shape);
}

void add_rotary_operators(OperatorTable& table) {
  table["RotaryEmbedding"] = {.lower = lower_rotary_embedding,
                              .attributes = "interleaved num_heads rotary_embedding_dim",
                              .since = 23,
                              .index_inputs = inputs_at(3),
                              .floats_only = true};
  // The CPU provider ignores `scale`.
  table["com.microsoft.RotaryEmbedding"] = {
      .lower = lower_microsoft_rotary_embedding,
      .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
      .index_inputs = inputs_at(1),
      .floats_only = true,
      .check = check_microsoft_rotary_embedding,
      .limits = "No packed batching"};
}

}  // namespace embercl
