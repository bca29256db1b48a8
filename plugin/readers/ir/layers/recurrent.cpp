// Recurrent layers, over a sequence or as the cell of one step.
#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {
namespace {

// From OpenVINO's forget, input, cell, output to ONNX's order.
ValueId reorder_lstm_gates(Translation& layer, ValueId gates) {
  const std::vector<ValueId> parts =
      layer.add_many(4, "Split", {gates}, {{"axis", int64_t{1}}, {"num_outputs", int64_t{4}}});
  return layer.add("Concat", {parts[1], parts[3], parts[0], parts[2]}, {{"axis", int64_t{1}}});
}

// OpenVINO has added the two biases, but for the one that a reset applies to, which comes last.
ValueId two_biases(Translation& layer, ValueId bias, bool keeps_last_apart) {
  const NodeAttributes along{{"axis", int64_t{1}}};
  const auto zeros_like = [&](ValueId value) {
    return layer.add("Expand", {layer.number(0, layer.input(0)), layer.add("Shape", {value})});
  };
  if (!keeps_last_apart) return layer.add("Concat", {bias, zeros_like(bias)}, along);
  const std::vector<ValueId> parts =
      layer.add_many(4, "Split", {bias}, {{"axis", int64_t{1}}, {"num_outputs", int64_t{4}}});
  const ValueId zeros = zeros_like(parts[0]);
  return layer.add("Concat", {parts[0], parts[1], parts[2], zeros, zeros, parts[3]}, along);
}

NodeAttributes recurrent_attributes(const Translation& layer) {
  const std::string direction = layer.data.word("direction", "forward");
  NodeAttributes attributes{{"hidden_size", layer.data.integer("hidden_size")},
                            {"direction", direction},
                            {"layout", int64_t{1}}};
  if (const auto clip = float(layer.data.real("clip", 0)); clip != 0) attributes["clip"] = clip;
  const std::vector<std::string> names = parse_names(layer.data.word("activations", ""));
  std::vector<std::string> all;
  for (int i = 0; i < (direction == "bidirectional" ? 2 : 1); ++i) {
    for (const std::string& name : names) {
      if (name != "sigmoid" && name != "tanh" && name != "relu")
        refuse("the activation \"{}\" is not supported", name);
      all.push_back(name);
    }
  }
  if (!all.empty()) attributes["activations"] = all;
  return attributes;
}

// The inputs are the data, the states, a sequence's lengths, the two weights and the bias.
Translator recurrent_layer(std::string op, bool is_cell) {
  return [op = std::move(op), is_cell](Translation& layer) {
    const bool is_lstm = op == "LSTM";
    if (is_lstm && layer.version < 4) refuse("it is supported from opset 4 on");
    const size_t states = is_lstm ? 2 : 1;
    const size_t first_weight = 1 + states + (is_cell ? 0 : 1);
    // A cell is a sequence of one step in one direction.
    const auto input = [&](size_t index) {
      if (!is_cell) return layer.input(index);
      return layer.add("Unsqueeze",
                       {layer.input(index), layer.list({index < first_weight ? 1 : 0})});
    };
    const auto gates = [&](size_t index) {
      const ValueId given = input(first_weight + index);
      return is_lstm ? reorder_lstm_gates(layer, given) : given;
    };
    NodeAttributes attributes = recurrent_attributes(layer);
    const bool resets_last = op == "GRU" && layer.data.flag("linear_before_reset", false);
    if (resets_last) attributes["linear_before_reset"] = int64_t{1};
    std::vector<ValueId> inputs{input(0), gates(0), gates(1),
                                layer.input_count() > first_weight + 2
                                    ? two_biases(layer, gates(2), resets_last)
                                    : no_value,
                                is_cell ? no_value : layer.input(1 + states)};
    for (size_t i = 1; i <= states; ++i) inputs.push_back(input(i));
    const std::vector<ValueId> outputs = layer.add_many(1 + states, op, inputs, attributes);

    if (!is_cell) {
      for (size_t i = 1; i <= states; ++i) layer.further_outputs[i] = outputs[i];
      return layer.add("Transpose", {outputs[0]}, {{"perm", Shape{0, 2, 1, 3}}});
    }
    if (is_lstm) layer.further_outputs[1] = layer.add("Squeeze", {outputs[2], layer.list({1})});
    return layer.add("Squeeze", {outputs[1], layer.list({1})});
  };
}

}  // namespace

void add_recurrent_layers(TranslatorTable& table) {
  for (const std::string op : {"LSTM", "GRU", "RNN"}) {
    table[op + "Cell"] = recurrent_layer(op, true);
    table[op + "Sequence"] = recurrent_layer(op, false);
  }
}

}  // namespace embercl::ir
