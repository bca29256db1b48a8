// ONNX Runtime's MultiHeadAttention, and its Attention and QAttention, which also project their
// input.
#include "plugin/ops/attention.hpp"
#include "plugin/ops/matmul.hpp"
#include "plugin/ops/movement.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/scaled_matmul.hpp"

namespace embercl {
namespace {

constexpr size_t no_input = SIZE_MAX;

// Where an operator has the inputs that they all share.
struct SharedInputs {
  size_t padding;
  size_t score_bias;
  size_t past;
};

// Whether each key is a real one. Null where the mask says the same of all keys.
Expr is_not_padding(Lowering& op, const View& mask, const Extents& shape) {
  const Extent batch = shape[0];
  if (mask.rank() == 1) {
    // Each entry's length. Then may come each one's start, or offsets that the CPU provider
    // ignores.
    const Extent count = mask.count();
    expect(count == batch || count == 2 * batch || count == 3 * batch + 2,
           "a mask of {} lengths does not suit a batch of {}", count, batch);
    const auto bound = [&](Extent first) {
      return load(along_axis(slice(mask, 0, first, batch), 0, 4));
    };
    Expr end = bound(0);
    // MultiHeadAttention alone takes a negative length for 0.
    if (op.node.op != "MultiHeadAttention")
      end = require(end >= 0, end, sprint("{}: a length is out of range", op.node.describe()));
    const Expr key = coordinate(shape, 3);
    return count == 2 * batch ? (key < end) & (key >= bound(batch)) : key < end;
  }
  expect(mask.rank() == 2 || mask.rank() == 3, "the mask has the shape {}", shape_text(mask.shape));
  if (mask.rank() == 2 && mask.shape[1] != shape[3] && mask.shape[1] == 1) return {};
  const Extent rows = mask.rank() == 3 ? mask.shape[1] : 1;
  return load(op.builder.reshape(mask, {mask.shape[0], 1, rows, mask.extent(-1)})) > 0;
}

// The first `earlier` keys come before the first query's own.
void set_attended_output(Lowering& op, AttentionProblem problem, const SharedInputs& inputs,
                         Extent earlier) {
  if (const float scale = op.real("scale", 0); scale != 0) problem.scale = scale;
  const Extents shape = problem.score_shape();
  if (op.has_input(inputs.score_bias)) problem.score = problem.score + op.load(inputs.score_bias);
  // Padding only lowers a score, so a query that has nothing else still attends to it.
  if (const Expr is_real = op.has_input(inputs.padding)
                               ? is_not_padding(op, op.input(inputs.padding), shape)
                               : Expr()) {
    problem.score =
        select(is_real, problem.score, problem.score + op.real("mask_filter_value", -10000));
  }
  if (op.integer("unidirectional", 0) == 1) {
    const Expr is_behind = problem.lead_of_key() <= earlier;
    // On the CPU provider the last query sees every key, even if there are more than queries.
    problem.hide_unless(shape[3] > earlier + shape[2]
                            ? is_behind | equal(coordinate(shape, 2), shape[2] - 1)
                            : is_behind);
  }
  op.set_output(0, by_token(op.builder, attend(op.builder, problem).output));
}

void lower_multi_head_attention(Lowering& op) {
  constexpr size_t bias = 3;
  constexpr SharedInputs inputs{.padding = 4, .score_bias = 5, .past = 6};
  const Extent width = op.input(0, 3).extent(-1);
  // Keys and values that come by head already have their bias.
  const auto heads = [&](size_t index) {
    View view = op.input(index, 3);
    if (op.has_input(bias) && view.rank() == 3) {
      const View& all = op.input(bias, 1);
      const Extent start = width * index;
      expect(all.rank() == 1 && start + view.shape[2] <= all.shape[0],
             "a bias of shape {} is too short", shape_text(all.shape));
      view = op.builder.map(load(view) + load(slice(all, 0, start, view.shape[2])), view.shape);
    }
    return by_head(op.builder, view, op.node.get<int64_t>("num_heads"));
  };
  const bool has_past = op.has_input(inputs.past);
  const auto present = [&](size_t index) {
    View view = heads(index);
    if (has_past) view = concatenate(op.builder, {op.input(inputs.past + index - 1, 4), view}, 2);
    op.set_output(index, view);
    return view;
  };
  const AttentionProblem problem{.queries = heads(0), .keys = present(1), .values = present(2)};
  set_attended_output(op, problem, inputs, has_past ? op.input(inputs.past).shape[2] : 0);
}

std::string check_multi_head_attention(const Node& node, const Graph& /*graph*/) {
  if (node.input(1) == no_value || node.input(2) == no_value)
    return "packed queries, keys and values are not supported";
  if (node.output(3) != no_value) return "the output of scores is not supported";
  return check_no_inputs_from(node, 8);
}

// `projected` is [batch, tokens, queries + keys + values]. The past and the present hold keys and
// values along a first axis.
void attend_to_itself(Lowering& op, const View& projected, const SharedInputs& inputs) {
  expect(projected.rank() == 3, "the input has the shape {}", shape_text(op.input(0).shape));
  const int64_t heads = op.node.get<int64_t>("num_heads");
  const int64_t all = pin(projected.shape[2]);
  const Shape widths = op.node.get<Shape>("qkv_hidden_sizes", Shape(3, all / 3));
  expect(widths.size() == 3 && widths[0] >= 1 && widths[0] <= all / 2 && widths[1] == widths[0] &&
             widths[2] == all - 2 * widths[0],
         "{} columns of weights cannot be split into {}", all, join(widths));
  const auto part = [&](int index) {
    return by_head(op.builder, slice(projected, 2, index * widths[0], widths[index]), heads);
  };
  AttentionProblem problem{.queries = part(0), .keys = part(1), .values = part(2)};
  const bool has_past = op.has_input(inputs.past);
  if (has_past || op.has_output(1)) {
    const View pair = split_axis(slice(projected, 2, widths[0], 2 * widths[0]), 2, 2);
    View present = permute(split_axis(pair, 3, heads), {2, 0, 3, 1, 4});
    if (has_past) present = concatenate(op.builder, {op.input(inputs.past, 5), present}, 3);
    op.set_output(1, present);
    const Extents shape(present.shape.begin() + 1, present.shape.end());
    problem.keys = op.builder.reshape(slice(present, 0, 0, 1), shape);
    problem.values = op.builder.reshape(slice(present, 0, 1, 1), shape);
  }
  set_attended_output(op, problem, inputs, has_past ? op.input(inputs.past).shape[3] : 0);
}

void lower_projecting_attention(Lowering& op) {
  View projected =
      multiply_matrices(op.builder, op.input(0, 3), op.is_packed() ? op.packed() : op.input(1, 2));
  if (op.has_input(2)) projected = op.builder.map(load(projected) + op.load(2), projected.shape);
  attend_to_itself(op, projected, {.padding = 3, .score_bias = 5, .past = 4});
}

void lower_quantized_attention(Lowering& op) {
  const View projected = multiply_quantized(op, quantized_input(op, 0, 3, 6),
                                            quantized_input(op, 1, 4, 7), op.optional_input(2));
  attend_to_itself(op, projected, {.padding = 5, .score_bias = no_input, .past = 8});
}

std::string check_projecting_attention(const Node& node, const Graph& /*graph*/) {
  if (node.get<int64_t>("do_rotary", 0) != 0) return "rotary embedding is not supported";
  if (node.get<int64_t>("past_present_share_buffer", 0) != 0)
    return "a past that shares the present's buffer is not supported";
  const Shape widths = node.get<Shape>("qkv_hidden_sizes", {});
  const bool has_state = node.input(4) != no_value || node.output(1) != no_value;
  return has_state && !widths.empty() && widths.front() != widths.back()
             ? "a past or present of values with another size than the keys is not supported"
             : "";
}

}  // namespace

void add_multi_head_attention_operators(OperatorTable& table) {
  table["com.microsoft.MultiHeadAttention"] = {
      .lower = lower_multi_head_attention,
      .attributes = "mask_filter_value num_heads scale unidirectional",
      .index_inputs = inputs_at(4),
      .floats_only = true,
      .check = check_multi_head_attention,
      .limits = "No packed inputs, past_sequence_length, cache_indirection, or output of scores"};
  table["com.microsoft.Attention"] = {
      .lower = lower_projecting_attention,
      .attributes =
          "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
          "rotary_embedding_dim scale unidirectional",
      .index_inputs = inputs_at(3),
      .floats_only = true,
      .check = check_projecting_attention,
      .pack = [](Lowering& op) { return pack_right_operand(op.builder, op.input(1, 2)); },
      .limits =
          "No rotary embedding or shared buffer. With a past or present, values have the size of "
          "keys"};
  table["com.microsoft.QAttention"] = {
      .lower = lower_quantized_attention,
      .attributes =
          "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional",
      .index_inputs = inputs_at(5),
      .check = check_projecting_attention,
      .pack = pack_quantized,
      .limits = "No rotary embedding or shared buffer"};
}

}  // namespace embercl
