// Matches x / sqrt(mean(x^2) + epsilon) over the last axis, which is a layer normalization if x has
// had its mean subtracted. The scale and the shift that follow it fuse into the kernel as any
// others do.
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

// What the value was before it was cast to floats.
ValueId uncast(const GraphEditor& editor, ValueId value) {
  const Node* cast = editor.producer(value, "Cast");
  while (cast != nullptr && is_float(DataType(cast->get<int64_t>("to")))) {
    value = cast->input(0);
    cast = editor.producer(value, "Cast");
  }
  return value;
}

ValueId base_of_power(const GraphEditor& editor, ValueId value, double exponent) {
  const Node* power = editor.producer(value, "Pow");
  return power != nullptr && stored_scalar(editor, power->input(1)) == exponent ? power->input(0)
                                                                                : no_value;
}

ValueId squared(const GraphEditor& editor, ValueId value) {
  const Node* product = editor.producer(value, "Mul");
  return product != nullptr && product->input(0) == product->input(1)
             ? product->input(0)
             : base_of_power(editor, value, 2);
}

// The value whose root `value` is.
ValueId rooted(const GraphEditor& editor, ValueId value) {
  const Node* root = editor.producer(uncast(editor, value), "Sqrt");
  return root == nullptr ? no_value : root->input(0);
}

// The value whose root `value` is one over.
ValueId inversely_rooted(const GraphEditor& editor, ValueId value) {
  value = uncast(editor, value);
  if (const Node* inverse = editor.producer(value, "Reciprocal"))
    return rooted(editor, inverse->input(0));
  const Node* quotient = editor.producer(value, "Div");
  if (quotient != nullptr && stored_scalar(editor, quotient->input(0)) == 1)
    return rooted(editor, quotient->input(1));
  return base_of_power(editor, value, -0.5);
}

// Replaces the node, which divides `dividend` by the root of `radicand`, if that normalizes it.
bool replace(GraphEditor& editor, const Node& node, ValueId dividend, ValueId radicand) {
  const Node* sum = editor.producer(radicand, "Add");
  if (sum == nullptr) return false;
  const size_t mean = stored_scalar(editor, sum->input(1)) ? 0 : 1;
  const std::optional<double> epsilon = stored_scalar(editor, sum->input(1 - mean));
  const ValueId measured = squared(editor, averaged(editor, sum->input(mean)));
  if (!epsilon || measured == no_value) return false;
  const ValueId whole = centred(editor, dividend);
  const bool is_centred = whole != no_value && centred(editor, measured) == whole;
  if (!is_centred && uncast(editor, measured) != uncast(editor, dividend)) return false;
  editor.insert(node, {node.name,
                       is_centred ? "LayerNormalization" : "RMSNormalization",
                       "",
                       added_node_opset,
                       {is_centred ? whole : dividend},
                       node.outputs,
                       {{"epsilon", float(*epsilon)}}});
  editor.remove(node);
  return true;
}

}  // namespace

void recognize_normalization(Graph& graph) {
  GraphEditor editor(graph);
  for (const Node& node : graph.nodes) {
    const ValueId left = node.input(0);
    const ValueId right = node.input(1);
    if (node.is("Div")) replace(editor, node, left, rooted(editor, right));
    if (node.is("Mul") && !replace(editor, node, left, inversely_rooted(editor, right)))
      replace(editor, node, right, inversely_rooted(editor, left));
  }
  editor.apply();
}

}  // namespace embercl
