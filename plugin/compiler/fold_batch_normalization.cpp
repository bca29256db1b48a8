#include <algorithm>

#include "plugin/compiler/graph_editor.hpp"
#include "plugin/compiler/graph_passes.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {

void fold_batch_normalization(Graph& graph) {
  GraphEditor editor(graph);
  const auto has_constant_weights = [&](const Node& node) {
    return node.inputs.size() >= 2 &&
           std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                       [&](ValueId value) { return editor.is_constant(value); });
  };
  for (const Node& node : graph.nodes) {
    if (!node.is("BatchNormalization") || node.inputs.size() != 5 || !has_constant_weights(node))
      continue;
    const Node* norm = &node;
    const Node* conv = editor.producer(norm->inputs[0], "Conv");
    if (conv != nullptr &&
        (editor.only_reader(conv->output(0), node.op) != norm || !has_constant_weights(*conv)))
      conv = nullptr;
    const auto add = [&](std::string op, std::vector<ValueId> inputs) {
      return editor.insert(*norm, std::move(op), std::move(inputs));
    };
    const auto wide = [&](ValueId value) {
      return editor.insert(*norm, "Cast", {value}, {{"to", int64_t(DataType::f32)}});
    };

    const ValueId epsilon = editor.add_constant(
        Tensor::from_values<float>(DataType::f32, {}, {norm->get<float>("epsilon", 1e-5F)}));
    const ValueId scale = add("Div", {wide(norm->inputs[1]),
                                      add("Sqrt", {add("Add", {wide(norm->inputs[4]), epsilon})})});
    const ValueId mean = wide(norm->inputs[3]);
    const ValueId centred = conv == nullptr || conv->input(2) == no_value
                                ? add("Neg", {mean})
                                : add("Sub", {wide(conv->inputs[2]), mean});
    const ValueId bias = add("Add", {add("Mul", {centred, scale}), wide(norm->inputs[2])});
    editor.remove(*norm);
    if (conv == nullptr) {
      editor.insert(*norm, {norm->name,
                            "ScaleChannels",
                            std::string(compiler_domain),
                            added_node_opset,
                            {norm->inputs[0], scale, bias},
                            norm->outputs});
      continue;
    }
    // With the axes reversed, the scale broadcasts along the output channels whatever the rank.
    const ValueId weights =
        add("Transpose", {add("Mul", {wide(add("Transpose", {conv->inputs[1]})), scale})});
    const auto like_weights = [&](ValueId value) {
      return add("CastLike", {value, conv->inputs[1]});
    };
    Node folded = *conv;
    folded.inputs = {conv->inputs[0], like_weights(weights), like_weights(bias)};
    folded.outputs = {norm->outputs[0]};
    editor.insert(*norm, std::move(folded));
    editor.remove(*conv);
  }
  editor.apply();
}

}  // namespace embercl
