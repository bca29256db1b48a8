// LinearAttention and CausalConvWithState: the layers of language models whose past is a state of
// fixed size. ONNX Runtime has both in its own domain too.
#include <array>
#include <cmath>

#include "plugin/ops/formulas.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"

namespace embercl {
namespace {

// A work-item keeps so many floats.
constexpr int64_t most_key_size = 1 << 16;

// [batch, steps, heads * size] as [batch, heads, steps, size].
View heads_before_steps(const Lowering& op, size_t index, Extent heads) {
  const View& view = op.input(index);
  const View& queries = op.input(0);
  expect(view.rank() == 3 && view.shape[0] == queries.shape[0] &&
             view.shape[1] == queries.shape[1] && view.shape[2] > 0 && view.shape[2] % heads == 0,
         "input {} has the shape {}, which does not suit {} heads and queries of shape {}", index,
         shape_text(view.shape), heads, shape_text(queries.shape));
  return permute(split_axis(view, 2, heads), {0, 2, 1, 3});
}

View filled_with(Builder& builder, float value, const Extents& shape) {
  return broadcast(builder.of_elements(DataType::f32, {}, {bits_of({0, value}, DataType::f32)}),
                   shape);
}

void lower_linear_attention(Lowering& op) {
  Builder& builder = op.builder;
  const auto query_heads = op.node.get<int64_t>("q_num_heads");
  const auto heads = op.node.get<int64_t>("kv_num_heads");
  const auto rule = op.node.get<std::string>("update_rule", "gated_delta");
  const bool decays = rule.starts_with("gated");
  const bool corrects = rule.ends_with("delta");
  const int64_t group = query_heads / heads;
  const DataType type = op.input(0, 3).type;
  const int64_t key_size = pin(heads_before_steps(op, 0, query_heads).extent(-1));
  if (key_size > most_key_size)
    fail(ErrorKind::unsupported, "keys of {} are past the limit of {}", key_size, most_key_size);
  const View queries = split_axis(heads_before_steps(op, 0, heads), 3, group);
  const View values = heads_before_steps(op, 2, heads);
  const Extent batch = values.shape[0];
  const Extent steps = values.shape[2];
  const Extent columns = values.shape[3];
  const Extents key_shape{batch, heads, steps, key_size};
  const View keys = heads_before_steps(op, 1, heads);
  expect(keys.shape == key_shape, "keys of shape {} do not suit {} heads of {}",
         shape_text(op.input(1).shape), heads, key_size);

  const Extents state_shape{batch, heads, key_size, columns};
  const View first = op.has_input(3) ? op.input(3) : filled_with(builder, 0, state_shape);
  expect(first.shape == state_shape && is_float(first.type),
         "the past state has the shape {}, but needs floats of shape {}", shape_text(first.shape),
         shape_text(state_shape));
  const auto real = [](const View& view) { return cast(load(view), DataType::f32); };
  const View scales =
      decays
          ? broadcast(builder.map(math(Op::exp, real(heads_before_steps(op, 4, heads)))), key_shape)
          : filled_with(builder, 1, key_shape);
  View rates = filled_with(builder, 1, {batch, heads, steps});
  if (corrects) {
    expect(op.input(5).rank() == 3, "rates of shape {} do not have three axes",
           shape_text(op.input(5).shape));
    rates = broadcast(swap_last_axes(op.input(5)), rates.shape);
  }

  const View both =
      builder.allocate(DataType::f32, {batch, heads, steps * group + key_size, columns});
  builder.emit({.operation = LinearAttention{corrects},
                .inputs = {queries, keys, values, first, scales, rates},
                .output = both});
  const View sums{both.buffer,
                  both.type,
                  {batch, steps, heads, group, columns},
                  {both.strides[0], group * columns, both.strides[1], columns, 1}};
  const float given = op.real("scale", 0);
  const float scale = given != 0 ? given : 1 / std::sqrt(float(key_size));
  const View output = builder.map(cast(load(sums) * scale, type), sums.shape, all_axes(5));
  op.set_output(0, builder.reshape(output, {batch, steps, query_heads * columns}));
  op.set_output(
      1, cast(load(slice(both, 2, steps * group, key_size)), op.has_input(3) ? first.type : type));
}

// ONNX Runtime gives a node all of its attributes, also those of forms that only it has.
std::string check_defaults(const Node& node, std::string_view names, int64_t usual) {
  for (const auto& [name, attribute] : node.attributes) {
    if (is_among(name, names) && node.get<int64_t>(name) != usual)
      return sprint("{}={} is not supported", name, node.get<int64_t>(name));
  }
  return {};
}

std::string check_linear_attention(const Node& node, const Graph& /*graph*/) {
  const auto query_heads = node.get<int64_t>("q_num_heads");
  const auto heads = node.get<int64_t>("kv_num_heads");
  if (heads <= 0 || query_heads <= 0 || query_heads % heads != 0)
    return sprint("{} heads of queries with {} of keys are not supported", query_heads, heads);
  const std::string reason = check_choice(node, "update_rule", "linear gated delta gated_delta");
  return reason.empty() ? check_defaults(node, "state_window", 0) : reason;
}

void lower_causal_convolution(Lowering& op) {
  Builder& builder = op.builder;
  const View& input = op.input(0);
  const View& weights = op.input(1);
  expect(input.rank() == 3 && weights.rank() == 3 && weights.shape[0] == input.shape[1] &&
             weights.shape[1] == 1 && weights.shape[2] > 0,
         "weights of shape {} do not suit an input of shape {}", shape_text(weights.shape),
         shape_text(input.shape));
  const Extent steps = input.shape[2];
  const Extent taps = weights.shape[2];
  const Extents state_shape{input.shape[0], input.shape[1], taps - 1};
  expect(!op.has_input(3) || op.input(3).shape == state_shape,
         "its past state must have the shape {}", shape_text(state_shape));
  const View padded = builder.allocate(
      input.type, {input.shape[0], input.shape[1], steps + taps - 1}, memory_order(input));
  builder.fill({{slice(padded, 2, 0, taps - 1), op.load_or(3, 0)},
                {slice(padded, 2, taps - 1, steps), load(input)}});
  op.set_output(1, slice(padded, 2, steps, taps - 1));

  View windows = slice(padded, 2, 0, steps);
  windows.shape.push_back(taps);
  windows.strides.push_back(padded.strides[2]);
  const Expr terms = cast(load(windows), DataType::f32) * cast(load(weights), DataType::f32);
  Expr value = load(reduce_axes(builder, Reduce::Kind::sum, terms, windows.shape, {3}));
  if (op.has_input(2)) {
    expect(op.input(2).shape == Extents{input.shape[1]},
           "a bias of shape {} does not suit {} channels", shape_text(op.input(2).shape),
           input.shape[1]);
    value = value + cast(load(along_axis(op.input(2), 1, 4)), DataType::f32);
  }
  if (op.node.get<std::string>("activation", "none") != "none") value = value * sigmoid(value);
  op.set_output(0, builder.reshape(builder.map(cast(value, input.type)), input.shape));
}

std::string check_causal_convolution(const Node& node, const Graph& /*graph*/) {
  if (node.output(2) != no_value) return "output 2 is not supported";
  for (const std::string& reason :
       {check_choice(node, "activation", "none silu swish"), check_no_inputs_from(node, 4),
        check_defaults(node, "dilation ndim", 1), check_defaults(node, "state_channels_last", -1),
        check_defaults(node,
                       "channels_last input_channel_offset input_channels state_length "
                       "state_update_capacity state_window",
                       0)}) {
    if (!reason.empty()) return reason;
  }
  return {};
}

}  // namespace

void add_linear_attention_operators(OperatorTable& table) {
  Operator attention{.lower = lower_linear_attention,
                     .attributes = "chunk_size kv_num_heads q_num_heads scale update_rule",
                     .floats_only = true,
                     .check = check_linear_attention,
                     .limits = "q_num_heads is a multiple of kv_num_heads"};
  table["LinearAttention"] = attention;
  attention.attributes = "chunk_size kv_num_heads q_num_heads scale state_window update_rule";
  attention.limits = "q_num_heads is a multiple of kv_num_heads. No state_window";
  table["com.microsoft.LinearAttention"] = attention;

  Operator convolution{.lower = lower_causal_convolution,
                       .attributes = "activation",
                       .floats_only = true,
                       .check = check_causal_convolution};
  table["CausalConvWithState"] = convolution;
  convolution.attributes =
      "activation channels_last dilation input_channel_offset input_channels ndim "
      "state_channels_last state_length state_update_capacity state_window";
  convolution.limits = "All attributes but activation have their defaults";
  table["com.microsoft.CausalConvWithState"] = convolution;
}

}  // namespace embercl
