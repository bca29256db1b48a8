// AttributeProto messages, and the tensors that Constant nodes spell with them.
#pragma once

#include <optional>
#include <string_view>

#include "plugin/graph/graph.hpp"
#include "plugin/readers/onnx/tensor_reader.hpp"

namespace embercl::onnx {

struct AttributeHead {
  std::string_view name;
  std::string_view reference;  // In a function, the attribute of the call that gives the value.
  std::optional<std::string_view> graph;
};

AttributeHead parse_attribute_head(std::string_view message);

// Empty for graphs, and for the kinds that no supported operator has: types, sparse tensors, and
// lists of tensors or graphs. A node with one of those is then refused for its operator.
std::optional<Attribute> read_attribute_value(std::string_view message, const TensorSource& source);

// The tensor that a Constant node gives, or nothing when it has no dense value.
std::optional<Tensor> constant_value(const Node& node);

}  // namespace embercl::onnx
