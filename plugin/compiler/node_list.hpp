// Collects new nodes, for the graph passes that write whole stretches of them.
#pragma once

#include <string>
#include <vector>

#include "plugin/compiler/graph_editor.hpp"

namespace embercl {

class NodeList {
 public:
  using Attributes = decltype(Node::attributes);

  // The nodes get this name, and go to the end of `nodes`.
  NodeList(Graph& graph, std::vector<Node>& nodes, std::string name)
      : graph_(graph), nodes_(nodes), name_(std::move(name)) {}

  // `op` is as `Node::full_op` gives it. Returns the output, which is a new value unless given.
  ValueId add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {},
              ValueId output = no_value) {
    if (output == no_value) output = graph_.add_value({});
    const size_t dot = op.rfind('.');
    nodes_.push_back({name_,
                      op.substr(dot + 1),
                      dot == std::string::npos ? "" : op.substr(0, dot),
                      added_node_opset,
                      std::move(inputs),
                      {output},
                      std::move(attributes)});
    return output;
  }

  ValueId constant(Tensor tensor) { return graph_.add_constant("", std::move(tensor)); }
  ValueId list(const Shape& values) {
    return constant(Tensor::from_values(DataType::i64, {std::ssize(values)}, values));
  }
  template <class T>
  ValueId number(DataType type, T value) {
    return constant(Tensor::from_values<T>(type, {}, {value}));
  }
  ValueId cast(ValueId value, DataType type) {
    return add("Cast", {value}, {{"to", int64_t(type)}});
  }
  ValueId reshape(ValueId value, const Shape& shape) {
    return add("Reshape", {value, list(shape)});
  }
  ValueId expand(ValueId value, const Shape& shape) { return add("Expand", {value, list(shape)}); }

 private:
  Graph& graph_;
  std::vector<Node>& nodes_;
  std::string name_;
};

}  // namespace embercl
