// Looks around in a graph and replaces its nodes, for the graph passes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl {

// Queries see the graph as it was when the editor was made. Edits take effect in `apply`.
class GraphEditor {
 public:
  explicit GraphEditor(Graph& graph);

  // The node that computes the value, if it is this ONNX operator.
  const Node* producer(ValueId value, std::string_view op) const;
  // The nodes that read the value, once for each time.
  const std::vector<const Node*>& readers(ValueId value) const { return readers_[value]; }
  // The node that reads the value, if it is this operator and nothing else needs the value.
  const Node* only_reader(ValueId value, std::string_view op) const;

  // Whether the value depends on no input.
  bool is_constant(ValueId value) const { return value != no_value && is_constant_[value]; }
  // Whether it does, and is there before `place`.
  bool is_constant_before(ValueId value, const Node& place) const {
    return is_constant(value) && (producers_[value] == nullptr || producers_[value] < &place);
  }
  // The value itself, or what Identity nodes copied it from, and the tensor stored for that.
  ValueId original(ValueId value) const;
  const Tensor* stored(ValueId value) const;
  // The shape of a stored tensor that may since have been cast, or as a matrix transposed.
  std::optional<Shape> stored_shape(ValueId value) const;

  ValueId add_constant(Tensor tensor) { return graph_.add_constant("", std::move(tensor)); }
  ValueId add_value() { return graph_.add_value({}); }
  // Adds a node of the newest meaning, in the name of `place` and before it. Returns its output.
  ValueId insert(const Node& place, std::string op, std::vector<ValueId> inputs,
                 decltype(Node::attributes) attributes = {});
  void insert(const Node& place, Node node) { inserted_[&place].push_back(std::move(node)); }
  void remove(const Node& node) { is_removed_[&node - graph_.nodes.data()] = true; }
  void apply();

 private:
  Graph& graph_;
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> readers_;
  std::vector<bool> is_output_;
  std::vector<bool> is_constant_;
  std::vector<bool> is_removed_;
  std::map<const Node*, std::vector<Node>> inserted_;
};

// An opset in which the operators that the passes add have their present meaning.
inline constexpr int added_node_opset = 18;

}  // namespace embercl
