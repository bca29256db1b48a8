#include "plugin/graph/graph.hpp"

#include <algorithm>
#include <iterator>

namespace embercl {

std::vector<Dimension> dimensions(const Shape& extents) {
  std::vector<Dimension> shape;
  shape.reserve(extents.size());
  for (const int64_t extent : extents) shape.push_back({extent});
  return shape;
}

void Value::set_constant(Tensor tensor) {
  type = tensor.type;
  shape = dimensions(tensor.shape);
  constant = std::move(tensor);
}

std::string Node::describe() const {
  return name.empty() ? full_op() + " node" : sprint("{} node \"{}\"", full_op(), name);
}

ValueId Graph::add_value(Value value) {
  values.push_back(std::move(value));
  return ValueId(values.size() - 1);
}

ValueId Graph::add_constant(std::string name, Tensor tensor) {
  const ValueId id = add_value({std::move(name)});
  values[id].set_constant(std::move(tensor));
  return id;
}

std::vector<const Body*> nested_bodies(const Node& node) {
  std::vector<const Body*> bodies;
  for (const auto& [key, attribute] : node.attributes) {
    if (const auto* body = std::get_if<std::shared_ptr<const Body>>(&attribute))
      bodies.push_back(body->get());
  }
  return bodies;
}

void edit_nested_bodies(Node& node, const std::function<void(Body&)>& edit) {
  for (auto& [key, attribute] : node.attributes) {
    auto* nested = std::get_if<std::shared_ptr<const Body>>(&attribute);
    if (nested == nullptr) continue;
    Body copy = **nested;
    edit(copy);
    *nested = std::make_shared<const Body>(std::move(copy));
  }
}

std::vector<ValueId> values_read(const Node& node) {
  std::vector<ValueId> read = node.inputs;
  for (const Body* body : nested_bodies(node)) {
    for (const Node& inner : body->nodes) {
      std::ranges::copy(values_read(inner), std::back_inserter(read));
    }
    std::ranges::copy(body->outputs, std::back_inserter(read));
  }
  std::erase(read, no_value);
  return read;
}

}  // namespace embercl
