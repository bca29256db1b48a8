// Writes the nodes that stand in for one whose output has an extent that the device computes.
#pragma once

#include <string>
#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl {

class Expansion {
 public:
  Expansion(const Node& node, Graph& graph) : node_(node), graph_(graph) {}

  // Adds one of ONNX's operators, and returns its output.
  ValueId add(std::string op, std::vector<ValueId> inputs);
  // Adds an operator of the compiler's domain, with the node's attributes.
  std::vector<ValueId> add_own(std::string op, std::vector<ValueId> inputs,
                               const std::vector<DataType>& output_types);
  // A constant of type i64 and shape [1].
  ValueId list_of(int64_t number);
  // The i32 row-major positions of a tensor's elements that are not zero.
  ValueId non_zero_positions(ValueId tensor);

  // Gives the last node the outputs and the attributes of the one that is replaced.
  std::vector<Node> finish();

 private:
  const Node& node_;
  Graph& graph_;
  std::vector<Node> nodes_;
};

}  // namespace embercl
