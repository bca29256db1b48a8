// Matches (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) over the last axis. The scale and
// the shift that follow it fuse into the kernel as any others do.
#include "plugin/compiler/graph_editor.hpp"
#include "plugin/compiler/graph_passes.hpp"

namespace embercl {
namespace {

std::optional<double> stored_scalar(const GraphEditor& editor, ValueId value) {
  const Tensor* tensor = editor.stored(value);
  return tensor != nullptr && tensor->count() == 1 && tensor->shape.size() <= 1
             ? std::optional(tensor->real_at(0))
             : std::nullopt;
}

// The value whose mean over the last axis `value` is.
ValueId averaged(const GraphEditor& editor, ValueId value) {
  const Node* mean = editor.producer(value, "ReduceMean");
  if (mean == nullptr || mean->get<int64_t>("keepdims", 1) == 0) return no_value;
  const bool is_last =
      mean->get<Shape>("axes", {}) == Shape{-1} || stored_scalar(editor, mean->input(1)) == -1;
  return is_last ? mean->input(0) : no_value;
}

// The value from which `value` is its own mean subtracted.
ValueId centred(const GraphEditor& editor, ValueId value) {
  const Node* difference = editor.producer(value, "Sub");
  return difference != nullptr && averaged(editor, difference->input(1)) == difference->input(0)
             ? difference->input(0)
             : no_value;
}

ValueId squared(const GraphEditor& editor, ValueId value) {
  const Node* power = editor.producer(value, "Pow");
  if (power != nullptr && stored_scalar(editor, power->input(1)) == 2) return power->input(0);
  const Node* product = editor.producer(value, "Mul");
  return product != nullptr && product->input(0) == product->input(1) ? product->input(0)
                                                                      : no_value;
}

}  // namespace

void recognize_layer_normalization(Graph& graph) {
  GraphEditor editor(graph);
  for (const Node& quotient : graph.nodes) {
    if (!quotient.is("Div")) continue;
    const ValueId input = centred(editor, quotient.input(0));
    const Node* root = editor.producer(quotient.input(1), "Sqrt");
    const Node* sum = root == nullptr ? nullptr : editor.producer(root->input(0), "Add");
    if (input == no_value || sum == nullptr) continue;
    const std::optional<double> epsilon = stored_scalar(editor, sum->input(1));
    if (!epsilon || centred(editor, squared(editor, averaged(editor, sum->input(0)))) != input)
      continue;
    editor.insert(quotient, {quotient.name,
                             "LayerNormalization",
                             "",
                             added_node_opset,
                             {input},
                             quotient.outputs,
                             {{"epsilon", float(*epsilon)}}});
    editor.remove(quotient);
  }
  editor.apply();
}

}  // namespace embercl
