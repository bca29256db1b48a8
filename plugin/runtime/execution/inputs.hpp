// A model's inputs: which tensors it accepts.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/runtime/execution/model.hpp"

namespace embercl {

// The values, without the elements of those that are constants.
std::vector<Value> declarations(const Graph& graph, std::span<const ValueId> ids);

// `role` is "input" or "output". These throw, saying what the model has.
size_t find_port(std::span<const Value> ports, std::string_view role, std::string_view name);
const Value& port_at(std::span<const Value> ports, std::string_view role, size_t index);

// Throws, saying what was expected, unless the input may have this type and shape.
void check_input(const Value& input, DataType type, std::span<const int64_t> shape);

// Adds the shapes that follow from the declarations and from the symbols that the given ones
// settle, with `open_extent` for any other extent. Throws when a given one does not suit the model.
InputShapes settle_shapes(std::span<const Value> inputs, InputShapes shapes,
                          std::optional<int64_t> open_extent = {});

// Tensors without data. None if an input has no shape there, or no declared type.
std::optional<std::vector<Tensor>> inputs_of_shapes(std::span<const Value> inputs,
                                                    const InputShapes& shapes);

// A hidden input as a first run has it, without data. See `Graph::variable_count`.
Tensor first_tensor(const Value& hidden);

// Such as "ids=1x16 mask=1x16", as the command's `--shape` takes them.
std::string input_shapes_text(std::span<const Value> ports, std::span<const Tensor> inputs);

// Throws unless each range is for an input, and holds a shape that the input may have.
void check_ranges(std::span<const Value> inputs, const InputRanges& ranges);

// What the inputs may be. `example` may be empty, and overrules declarations that it does not meet.
// None if an input's type or rank is not known.
std::optional<std::vector<InputSpace>> input_spaces(std::span<const Value> inputs,
                                                    const InputRanges& ranges,
                                                    std::span<const Tensor> example);

}  // namespace embercl
