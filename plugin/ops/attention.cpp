// Attention and RotaryEmbedding. Attention is lowered to its parts, in the form that the compiler
// fuses into one kernel where the device has one.
#include <cmath>
#include <limits>

#include "plugin/ops/gather.hpp"
#include "plugin/ops/matmul.hpp"
#include "plugin/ops/movement.hpp"
#include "plugin/ops/normalization.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

constexpr double masked_score = -HUGE_VAL;

// [batch, heads, tokens, size], from that or from [batch, tokens, heads * size].
View by_head(Lowering& op, size_t index, std::string_view heads_attribute) {
  const View& view = op.input(index, 3);
  if (view.rank() == 4) return view;
  const int64_t heads = op.integer(heads_attribute, 0);
  expect(view.rank() == 3 && heads >= 1 && view.shape[2] % heads == 0,
         "input {} of shape {} cannot be split into {} heads", index, shape_text(view.shape),
         heads);
  return permute(
      op.builder.reshape(view, {view.shape[0], view.shape[1], heads, view.shape[2] / heads}),
      {0, 2, 1, 3});
}

// Gives the first output the form of the first input.
void set_output_by_head(Lowering& op, const View& view) {
  const Extents& shape = view.shape;
  op.set_output(0, op.input(0).rank() == 4
                       ? view
                       : op.builder.reshape(permute(view, {0, 2, 1, 3}),
                                            {shape[0], shape[2], shape[1] * shape[3]}));
}

View after_past(Lowering& op, size_t index, size_t past_index) {
  const View fresh = by_head(op, index, "kv_num_heads");
  return op.has_input(past_index) ? concatenate(op.builder, {op.input(past_index, 4), fresh}, 2)
                                  : fresh;
}

// Splits the heads into `groups` and those of a group, which share their keys and values.
View by_group(Builder& builder, const View& view, Extent groups) {
  const Extents& shape = view.shape;
  return builder.reshape(view, {shape[0], groups, shape[1] / groups, shape[2], shape[3]});
}

// A mask that is shorter than the keys hides the rest.
View whole_mask(Lowering& op, Extent keys) {
  const View& mask = op.input(3, 1);
  if (mask.extent(-1) >= keys) return mask;
  Extents rest = mask.shape;
  rest.back() = keys - rest.back();
  const Expr hidden = cast(mask.type == DataType::boolean ? 0 : masked_score, mask.type);
  return concatenate(op.builder, {mask, broadcast(op.builder.map(hidden, {}), rest)},
                     mask.rank() - 1);
}

// `shape` is [batch, groups, heads of a group, queries, keys].
Expr with_masks(Lowering& op, Expr score, const Extents& shape) {
  if (op.has_input(3)) {
    const View mask =
        broadcast(whole_mask(op, shape[4]), {shape[0], shape[1] * shape[2], shape[3], shape[4]});
    const Expr value = load(by_group(op.builder, mask, shape[1]));
    if (mask.type == DataType::boolean) {
      score = select(value, score, masked_score);
    } else {
      // Adding would not hide a NaN score. The lowest float hides a key too, as in ONNX Runtime.
      const Expr bias = cast(value, DataType::f32);
      score = select(bias <= std::numeric_limits<float>::lowest(), masked_score, score + bias);
    }
  }
  // The keys that come before the first query's own.
  Expr earlier = op.has_input(4) ? op.input(4).shape[2] : 0;
  if (op.has_input(6)) {
    const Expr given = load(along_axis(op.input(6), 0, 5));
    const Expr length = cast(clamp(given, 0, shape[4]), DataType::i32);
    score = select(coordinate(shape, 4) < length, score, masked_score);
    earlier = length - shape[3];
  }
  if (op.flag("is_causal"))
    score = select(linear_index(shape, {0, 0, 0, -1, 1}) <= earlier, score, masked_score);
  return score;
}

void lower_attention(Lowering& op) {
  Builder& builder = op.builder;
  const View queries = by_head(op, 0, "q_num_heads");
  const View keys = after_past(op, 1, 4);
  const View values = after_past(op, 2, 5);
  op.set_output(1, keys);
  op.set_output(2, values);
  const int64_t groups = pin(keys.shape[1]);
  expect(groups >= 1 && queries.shape[1] % groups == 0 && values.shape[1] == groups,
         "the heads of the queries {}, keys {} and values {} do not agree",
         shape_text(queries.shape), shape_text(keys.shape), shape_text(values.shape));
  const auto ungrouped = [&](const View& view) {
    return builder.reshape(view, {view.shape[0], queries.shape[1], view.shape[3], view.shape[4]});
  };

  const View products = multiply_matrices(builder, by_group(builder, queries, groups),
                                          swap_last_axes(by_group(builder, keys, groups)));
  const Expr scaled =
      load(products) * op.real("scale", 1 / std::sqrt(float(pin(queries.shape[3]))));
  const float cap = op.real("softcap", 0);
  const Expr capped = cap > 0 ? apply(Op::tanh, {scaled / cap}) * cap : scaled;
  const View scores =
      builder.map(with_masks(op, capped, products.shape), products.shape, all_axes(5));
  // A query that may see no key gives zeros.
  const bool may_hide_all = op.has_input(3) || op.has_input(6);
  const View shares =
      normalize_axes(builder, Normalize::Kind::softmax, scores, {4}, 0, may_hide_all);
  set_output_by_head(
      op, ungrouped(multiply_matrices(builder, shares, by_group(builder, values, groups))));

  if (!op.has_output(3)) return;
  const int64_t stage = op.integer("qk_matmul_output_mode", 0);
  op.set_output(3, ungrouped(stage == 3   ? shares
                             : stage == 2 ? scores
                                          : builder.map(stage == 1 ? capped : scaled)));
}

std::string check_attention(const Node& node, const Graph& /*graph*/) {
  const auto stage = node.get<int64_t>("qk_matmul_output_mode", 0);
  return stage >= 0 && stage <= 3 ? "" : sprint("qk_matmul_output_mode={} is not supported", stage);
}

// The cosines or sines of the first `pairs` angles of each token, as [batch, 1, tokens, pairs].
View angles_of(Lowering& op, size_t index, Extent pairs) {
  const View table =
      op.has_input(3) ? gather(op, op.input(index, 2), op.input(3), 0) : op.input(index);
  expect(table.rank() == 3 && table.shape[2] >= pairs,
         "input {} of shape {} does not give {} angles for each token", index,
         shape_text(op.input(index).shape), pairs);
  return op.builder.reshape(slice(table, 2, 0, pairs), {table.shape[0], 1, table.shape[1], pairs});
}

void lower_rotary_embedding(Lowering& op) {
  const View input = by_head(op, 0, "num_heads");
  const Extent size = pin(input.shape[3]);
  const int64_t given = op.integer("rotary_embedding_dim", 0);
  const Extent turned = given == 0 ? size : Extent(given);
  expect(turned >= 0 && turned <= size && turned % 2 == 0,
         "{} of a head's {} elements cannot be rotated", turned, size);
  // The two elements of a pair lie along an axis of their own.
  const int pair_axis = op.flag("interleaved") ? 4 : 3;
  const auto paired = [&](const View& view, Extent extent) {
    Extents shape = view.shape;
    shape[3] = turned / 2;
    shape.insert(shape.begin() + pair_axis, extent);
    return op.builder.reshape(view, shape);
  };
  const View pairs = paired(slice(input, 3, 0, turned), 2);
  const Expr cosine = load(paired(angles_of(op, 1, turned / 2), 1));
  const Expr sine = load(paired(angles_of(op, 2, turned / 2), 1));
  const Expr across = load(slice(pairs, pair_axis, 1, 2, -1)) * sine;
  const Expr is_first = equal(coordinate(pairs.shape, pair_axis), 0);

  const View output =
      op.builder.allocate(input.type, input.shape, order_of_loads(load(input), input.shape));
  op.builder.fill(
      {{paired(slice(output, 3, 0, turned), 2),
        load(pairs) * cosine + select(is_first, -across, across)},
       {slice(output, 3, turned, size - turned), load(slice(input, 3, turned, size - turned))}});
  set_output_by_head(op, output);
}

}  // namespace

void add_attention_operators(OperatorTable& table) {
  // A softmax is always computed in f32.
  table["Attention"] = {.lower = lower_attention,
                        .attributes =
                            "is_causal kv_num_heads q_num_heads qk_matmul_output_mode "
                            "scale softcap softmax_precision",
                        .since = 23,
                        .floats_only = true,
                        .check = check_attention};
  table["RotaryEmbedding"] = {.lower = lower_rotary_embedding,
                              .attributes = "interleaved num_heads rotary_embedding_dim",
                              .since = 23,
                              .floats_only = true};
}

}  // namespace embercl
