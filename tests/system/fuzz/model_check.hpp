// Any bytes must be refused with an Error, or give a graph that keeps the promises of graph.hpp.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "base/digest.hpp"
#include "plugin/readers/reader.hpp"

namespace embercl::fuzz {

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline void touch_elements(const Tensor& tensor) {
  digest_bytes({reinterpret_cast<const char*>(tensor.data), tensor.byte_size()});
}

// Each value is defined once, and before it is read.
inline void check_body(const Body& body, std::vector<bool>& defined) {
  const auto define = [&](ValueId id) {
    require(!defined.at(id));
    defined.at(id) = true;
  };
  for (const ValueId id : body.inputs) define(id);
  for (const Node& node : body.nodes) {
    for (const ValueId id : node.inputs) require(id == no_value || defined.at(id));
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&attribute)) touch_elements(*tensor);
      const auto* inner = std::get_if<std::shared_ptr<const Body>>(&attribute);
      if (inner != nullptr) check_body(**inner, defined);
    }
    for (const ValueId id : node.outputs) {
      if (id != no_value) define(id);
    }
  }
  for (const ValueId id : body.outputs) require(defined.at(id));
}

inline void check_graph(const Graph& graph) {
  std::vector<bool> defined;
  for (const Value& value : graph.values) {
    defined.push_back(value.constant.has_value());
    if (value.constant) touch_elements(*value.constant);
  }
  check_body(graph, defined);
}

inline std::optional<Graph> read_or_refuse(std::span<const uint8_t> model,
                                           std::span<const uint8_t> weights) {
  try {
    return read_model_from_memory({std::as_bytes(model)}, {std::as_bytes(weights)});
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The input is a model, and serves as its own external data.
inline std::optional<Graph> read_onnx(std::span<const uint8_t> input) {
  return read_or_refuse(input, input);
}

// The input is an .xml file, a zero byte, and the .bin file.
inline std::optional<Graph> read_ir(std::span<const uint8_t> input) {
  const auto zero = std::ranges::find(input, 0);
  return read_or_refuse({input.begin(), zero}, {zero + (zero == input.end() ? 0 : 1), input.end()});
}

}  // namespace embercl::fuzz
