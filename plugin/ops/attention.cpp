#include "plugin/ops/attention.hpp"

#include <array>
#include <limits>

#include "plugin/ops/matmul.hpp"
#include "plugin/ops/movement.hpp"
#include "plugin/ops/normalization.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// Both are [batch, groups, heads of a group, queries, keys].
View shares_of(Builder& builder, const AttentionProblem& problem, const View& scores) {
  const auto softmax = [&](const View& view) {
    return normalize_axes(builder, Normalize::Kind::softmax, view, {4}, 0, problem.may_hide_all);
  };
  if (!problem.sinks) return softmax(scores);
  Extents column = problem.score_shape();
  column.back() = 1;
  const View sinks =
      split_axis(broadcast(along_axis(*problem.sinks, 1, 4), column), 1, scores.shape[1]);
  return slice(softmax(concatenate(builder, {scores, sinks}, 4)), 4, 0, scores.shape[4]);
}

View after_past(Lowering& op, size_t index, size_t past_index) {
  const View fresh = by_head(op.builder, op.input(index), op.integer("kv_num_heads", 0));
  return op.has_input(past_index) ? concatenate(op.builder, {op.input(past_index, 4), fresh}, 2)
                                  : fresh;
}

// A mask that is shorter than the keys hides the rest.
View whole_mask(Lowering& op, Extent keys) {
  const View& mask = op.input(3, 1);
  if (mask.extent(-1) >= keys) return mask;
  Extents rest = mask.shape;
  rest.back() = keys - rest.back();
  const Expr hidden = cast(mask.type == DataType::boolean ? 0 : hidden_score, mask.type);
  return concatenate(op.builder, {mask, broadcast(op.builder.map(hidden, {}), rest)},
                     mask.rank() - 1);
}

void apply_masks(Lowering& op, AttentionProblem& problem) {
  const Extents shape = problem.score_shape();
  if (op.has_input(3)) {
    const Expr mask = load(whole_mask(op, shape[3]));
    if (mask->type == DataType::boolean) {
      problem.hide_unless(mask);
    } else {
      // Adding would not hide a NaN score. The lowest float hides a key too, as in ONNX Runtime.
      const Expr bias = cast(mask, DataType::f32);
      problem.score =
          select(bias <= std::numeric_limits<float>::lowest(), hidden_score, problem.score + bias);
    }
  }
  // The keys that come before the first query's own.
  Expr earlier = op.has_input(4) ? op.input(4).shape[2] : 0;
  if (op.has_input(6)) {
    const Expr given = load(along_axis(op.input(6), 0, 4));
    const Expr length = cast(clamp(given, 0, shape[3]), DataType::i32);
    problem.hide_unless(coordinate(shape, 3) < length);
    earlier = length - shape[2];
  }
  if (op.flag("is_causal")) problem.hide_unless(problem.lead_of_key() <= earlier);
  problem.may_hide_all = op.has_input(3) || op.has_input(6);
}

void lower_attention(Lowering& op) {
  AttentionProblem problem{
      .queries = by_head(op.builder, op.input(0), op.integer("q_num_heads", 0)),
      .keys = after_past(op, 1, 4),
      .values = after_past(op, 2, 5),
      .softcap = op.real("softcap", 0)};
  if (op.node.has("scale")) problem.scale = op.node.get<float>("scale");
  apply_masks(op, problem);
  const auto [scaled, capped, masked, shares, output] = attend(op.builder, problem);
  op.set_output(0, op.input(0).rank() == 4 ? output : by_token(op.builder, output));
  op.set_output(1, problem.keys);
  op.set_output(2, problem.values);
  op.set_output(
      3, std::array{scaled, capped, masked, shares}.at(op.integer("qk_matmul_output_mode", 0)));
}

std::string check_attention(const Node& node, const Graph& /*graph*/) {
  const auto stage = node.get<int64_t>("qk_matmul_output_mode", 0);
  return stage >= 0 && stage <= 3 ? "" : sprint("qk_matmul_output_mode={} is not supported", stage);
}

}  // namespace

View by_head(Builder& builder, const View& view, int64_t heads) {
  if (view.rank() == 4) return view;
  expect(view.rank() == 3 && heads >= 1 && view.shape[2] % heads == 0,
         "a tensor of shape {} cannot be split into {} heads", shape_text(view.shape), heads);
  return permute(
      builder.reshape(view, {view.shape[0], view.shape[1], heads, view.shape[2] / heads}),
      {0, 2, 1, 3});
}

View by_token(Builder& builder, const View& view) {
  const Extents& shape = view.shape;
  return builder.reshape(permute(view, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

AttentionStages attend(Builder& builder, const AttentionProblem& problem) {
  const View& queries = problem.queries;
  const int64_t groups = pin(problem.keys.shape[1]);
  expect(groups >= 1 && queries.shape[1] % groups == 0 && problem.values.shape[1] == groups,
         "the heads of the queries {}, keys {} and values {} do not agree",
         shape_text(queries.shape), shape_text(problem.keys.shape),
         shape_text(problem.values.shape));
  // The heads of a group lie along an axis of their own, over which keys and values broadcast.
  const auto grouped = [&](const View& view) { return split_axis(view, 1, groups); };
  const auto ungrouped = [&](const View& view) {
    return builder.reshape(view, {view.shape[0], queries.shape[1], view.shape[3], view.shape[4]});
  };

  const View products =
      multiply_matrices(builder, grouped(queries), swap_last_axes(grouped(problem.keys)));
  const Expr scaled =
      load(products) * problem.scale.value_or(1 / std::sqrt(float(pin(queries.shape[3]))));
  const float cap = problem.softcap;
  const Expr capped = cap > 0 ? apply(Op::tanh, {scaled / cap}) * cap : scaled;
  const Expr score = change_loads(problem.score, [&](const View& view) {
    return grouped(broadcast(view, problem.score_shape()));
  });
  const auto stored = [&](const Expr& value) {
    return builder.map(value, products.shape, all_axes(5));
  };
  const View masked = stored(replace_result(score, capped));
  const View shares = shares_of(builder, problem, masked);
  return {ungrouped(stored(scaled)), ungrouped(stored(capped)), ungrouped(masked),
          ungrouped(shares),
          ungrouped(multiply_matrices(builder, shares, grouped(problem.values)))};
}

void add_attention_operators(OperatorTable& table) {
  // A softmax is always computed in f32.
  table["Attention"] = {.lower = lower_attention,
                        .attributes =
                            "is_causal kv_num_heads q_num_heads qk_matmul_output_mode "
                            "scale softcap softmax_precision",
                        .since = 23,
                        .index_inputs = inputs_at(6),
                        .floats_only = true,
                        .check = check_attention};
}

}  // namespace embercl
