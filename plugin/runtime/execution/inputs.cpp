#include "plugin/runtime/execution/inputs.hpp"

#include <algorithm>

namespace embercl {
namespace {

std::string declared_shape_text(const std::vector<Dimension>& shape) {
  std::vector<std::string> extents;
  extents.reserve(shape.size());
  for (const auto& [extent, name] : shape) {
    extents.push_back(extent >= 0 ? sprint("{}", extent) : name.empty() ? "?" : name);
  }
  return sprint("[{}]", join(extents));
}

std::string port_names(std::span<const Value> ports) {
  std::vector<std::string> names;
  for (const Value& port : ports) names.push_back(sprint("\"{}\"", port.name));
  return names.empty() ? "none" : join(names);
}

void check_shape(const Value& input, std::span<const int64_t> shape) {
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    fail(ErrorKind::invalid_argument, "the input \"{}\" has a negative extent in its shape [{}]",
         input.name, join(shape));
  }
  const auto suits = [](const Dimension& declared, int64_t extent) {
    return declared.extent < 0 || declared.extent == extent;
  };
  if (input.shape && !std::ranges::equal(*input.shape, shape, suits)) {
    fail(ErrorKind::invalid_argument, "the input \"{}\" must have shape {}, but has [{}]",
         input.name, declared_shape_text(*input.shape), join(shape));
  }
}

using Symbols = std::map<std::string, int64_t>;

std::optional<Shape> settled_shape(const Value& input, const Symbols& symbols,
                                   std::optional<int64_t> open_extent) {
  if (!input.shape) return std::nullopt;
  Shape shape;
  for (const auto& [extent, name] : *input.shape) {
    if (extent >= 0) {
      shape.push_back(extent);
    } else if (!name.empty() && symbols.contains(name)) {
      shape.push_back(symbols.at(name));
    } else if (open_extent) {
      shape.push_back(*open_extent);
    } else {
      return std::nullopt;
    }
  }
  return shape;
}

}  // namespace

std::vector<Value> declarations(const Graph& graph, std::span<const ValueId> ids) {
  std::vector<Value> ports;
  for (const ValueId id : ids) {
    const Value& value = graph.values.at(id);
    ports.push_back({value.name, value.type, value.shape});
  }
  return ports;
}

size_t find_port(std::span<const Value> ports, std::string_view role, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Value::name);
  if (found == ports.end()) {
    fail(ErrorKind::invalid_argument, "the model has no {} named \"{}\". It has {}", role, name,
         port_names(ports));
  }
  return found - ports.begin();
}

const Value& port_at(std::span<const Value> ports, std::string_view role, size_t index) {
  if (index >= ports.size()) {
    fail(ErrorKind::invalid_argument, "the model has no {} with index {}. It has {}", role, index,
         port_names(ports));
  }
  return ports[index];
}

void check_input(const Value& input, DataType type, std::span<const int64_t> shape) {
  if (input.type != DataType::undefined && type != input.type) {
    fail(ErrorKind::invalid_argument, "the input \"{}\" must have type {}, but has {}", input.name,
         type_name(input.type), type_name(type));
  }
  if (type_size(held_type(type)) == 0) {
    fail(ErrorKind::unsupported, "the input \"{}\" has the unsupported type {}", input.name,
         type_name(type));
  }
  check_shape(input, shape);
}

InputShapes settle_shapes(std::span<const Value> inputs, InputShapes shapes,
                          std::optional<int64_t> open_extent) {
  Symbols symbols;
  for (const auto& [name, shape] : shapes) {
    const Value& input = inputs[find_port(inputs, "input", name)];
    check_shape(input, shape);
    if (!input.shape) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      symbols.try_emplace((*input.shape)[axis].name, shape[axis]);
    }
  }
  for (const Value& input : inputs) {
    if (auto shape = settled_shape(input, symbols, open_extent)) {
      shapes.try_emplace(input.name, std::move(*shape));
    }
  }
  return shapes;
}

std::optional<std::vector<Tensor>> inputs_of_shapes(std::span<const Value> inputs,
                                                    const InputShapes& shapes) {
  std::vector<Tensor> tensors;
  for (const Value& input : inputs) {
    const auto found = shapes.find(input.name);
    if (found == shapes.end() || input.type == DataType::undefined) return std::nullopt;
    tensors.push_back({input.type, found->second});
  }
  return tensors;
}

Tensor first_tensor(const Value& hidden) {
  return {hidden.type, settled_shape(hidden, {}, 0).value_or(Shape{0})};
}

std::string input_shapes_text(std::span<const Value> ports, std::span<const Tensor> inputs) {
  std::vector<std::string> parts;
  parts.reserve(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    parts.push_back(sprint("{}={}", ports[i].name, shape_text(inputs[i].shape)));
  }
  return join(parts, " ");
}

void check_ranges(std::span<const Value> inputs, const InputRanges& ranges) {
  for (const auto& [name, axes] : ranges) {
    const Value& input = inputs[find_port(inputs, "input", name)];
    Shape nearest;
    for (const auto [least, most] : axes) {
      if (least < 0 || least > most) {
        fail(ErrorKind::invalid_argument, "the input \"{}\" has no extent in the range {}..{}",
             name, least, most);
      }
      const bool is_declared = input.shape && nearest.size() < input.shape->size();
      nearest.push_back(
          std::clamp(is_declared ? (*input.shape)[nearest.size()].extent : least, least, most));
    }
    check_shape(input, nearest);
  }
}

std::optional<std::vector<InputSpace>> input_spaces(std::span<const Value> inputs,
                                                    const InputRanges& ranges,
                                                    std::span<const Tensor> example) {
  std::vector<InputSpace> spaces;
  for (size_t i = 0; i < inputs.size(); ++i) {
    InputSpace space{example.empty() ? inputs[i].type : example[i].type};
    std::optional<std::vector<Dimension>> shape = inputs[i].shape;
    if (const auto given = ranges.find(inputs[i].name); given != ranges.end()) {
      space.ranges = given->second;
      if (!shape) shape.emplace(space.ranges.size());
    }
    if (!example.empty()) {
      const Shape& seen = example[i].shape;
      if (!shape || shape->size() != seen.size()) shape.emplace(seen.size());
      for (size_t axis = 0; axis < seen.size(); ++axis) {
        if ((*shape)[axis].extent != seen[axis]) (*shape)[axis].extent = -1;
      }
    }
    if (!shape || !is_device_type(held_type(space.type))) return std::nullopt;
    space.shape = std::move(*shape);
    space.ranges.resize(space.shape.size());
    spaces.push_back(std::move(space));
  }
  return spaces;
}

}  // namespace embercl
