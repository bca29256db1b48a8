#include "plugin/compiler/graph_editor.hpp"

#include <algorithm>

#include "plugin/ops/operator.hpp"

namespace embercl {

GraphEditor::GraphEditor(Graph& graph)
    : graph_(graph),
      producers_(graph.values.size()),
      readers_(graph.values.size()),
      is_output_(graph.values.size()),
      is_constant_(graph.values.size()),
      is_removed_(graph.nodes.size()) {
  for (size_t value = 0; value < graph.values.size(); ++value)
    is_constant_[value] = graph.values[value].constant.has_value();
  for (const ValueId output : graph.outputs) is_output_[output] = true;
  for (const Node& node : graph.nodes) {
    bool constant = !is_random(node);
    for (const ValueId value : values_read(node)) {
      readers_[value].push_back(&node);
      constant = constant && is_constant_[value];
    }
    for (const ValueId output : node.outputs) {
      if (output == no_value) continue;
      producers_[output] = &node;
      is_constant_[output] = constant;
    }
  }
}

const Node* GraphEditor::producer(ValueId value, std::string_view op) const {
  const Node* node = value == no_value ? nullptr : producers_[value];
  return node != nullptr && node->is(op) ? node : nullptr;
}

const Node* GraphEditor::only_reader(ValueId value, std::string_view op) const {
  const bool alone = value != no_value && readers_[value].size() == 1 && !is_output_[value];
  return alone && readers_[value][0]->is(op) ? readers_[value][0] : nullptr;
}

ValueId GraphEditor::original(ValueId value) const {
  while (const Node* copy = producer(value, "Identity")) value = copy->input(0);
  return value;
}

const Tensor* GraphEditor::stored(ValueId value) const {
  value = original(value);
  return value != no_value && graph_.values[value].constant ? &*graph_.values[value].constant
                                                            : nullptr;
}

std::optional<Shape> GraphEditor::stored_shape(ValueId value) const {
  const Node* transpose = producer(original(value), "Transpose");
  if (transpose != nullptr) value = transpose->input(0);
  if (const Node* cast = producer(original(value), "Cast")) value = cast->input(0);
  const Tensor* tensor = stored(value);
  if (tensor == nullptr) return std::nullopt;
  if (transpose == nullptr) return tensor->shape;
  const Shape swapped{1, 0};
  if (tensor->shape.size() != 2 || transpose->get<Shape>("perm", swapped) != swapped) {
    return std::nullopt;
  }
  return Shape{tensor->shape[1], tensor->shape[0]};
}

ValueId GraphEditor::insert(const Node& place, std::string op, std::vector<ValueId> inputs,
                            decltype(Node::attributes) attributes) {
  const ValueId output = add_value();
  insert(place, {place.name,
                 std::move(op),
                 "",
                 added_node_opset,
                 std::move(inputs),
                 {output},
                 std::move(attributes)});
  return output;
}

void GraphEditor::apply() {
  std::vector<Node> nodes;
  for (size_t i = 0; i < graph_.nodes.size(); ++i) {
    if (const auto added = inserted_.find(&graph_.nodes[i]); added != inserted_.end()) {
      std::ranges::move(added->second, std::back_inserter(nodes));
    }
    if (!is_removed_[i]) nodes.push_back(std::move(graph_.nodes[i]));
  }
  graph_.nodes = std::move(nodes);
}

}  // namespace embercl
