#include "plugin/graph/graph.hpp"

#include <algorithm>
#include <iterator>

namespace embercl {

std::string Node::describe() const {
  const std::string full_op = domain.empty() ? op : domain + "." + op;
  return name.empty() ? full_op + " node" : sprint("{} node \"{}\"", full_op, name);
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return ValueId(values.size() - 1);
}

ValueId Graph::add_constant(std::string name, Tensor tensor) {
  std::vector<Dimension> dimensions;
  for (const int64_t extent : tensor.shape) dimensions.push_back({extent});
  const DataType type = tensor.type;
  return add_value({std::move(name), type, std::move(dimensions), std::move(tensor)});
}

std::vector<ValueId> values_read(const Node& node) {
  std::vector<ValueId> read = node.inputs;
  for (const auto& [key, attribute] : node.attributes) {
    const auto* body = std::get_if<std::shared_ptr<const Body>>(&attribute);
    if (body == nullptr) continue;
    for (const Node& inner : (*body)->nodes) {
      std::ranges::copy(values_read(inner), std::back_inserter(read));
    }
    std::ranges::copy((*body)->outputs, std::back_inserter(read));
  }
  std::erase(read, no_value);
  return read;
}

}  // namespace embercl
