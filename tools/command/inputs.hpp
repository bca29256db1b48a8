// A model's inputs, from files or made up.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/command/array.hpp"
#include "tools/command/library.hpp"

namespace embercl::command {

using Inputs = std::map<std::string, Array>;

// Between -1 and 1, or between a quarter and 1, which suits pixels, scales and speeds.
enum class Floats : uint8_t { of_both_signs, positive };

Inputs read_inputs(const Options& options);

// For a set of exact shapes, takes the inputs that are given as files, and generates the others.
// A fresh process looks at the model, so call it before this one starts a driver.
Inputs complete_inputs(const Options& options, const ShapeRanges& set, const Inputs& given);
// The same for the only set that most subcommands have.
Inputs complete_inputs(const Options& options);

// Adds the shapes of the inputs that were read from files.
ShapeRanges with_shapes_of(const Inputs& given, ShapeRanges ranges);

// The inspection for the exact ones of these shapes, from a fresh process and without notices.
Json inspect_quietly(Options options, const ShapeRanges& ranges);

// Generates those of an inspection's `ports` that `inputs` lacks.
Inputs generate_inputs(const Json& ports, const InputShapes& shapes, Inputs inputs,
                       Floats floats = Floats::of_both_signs);

InputShapes shapes_of(const Inputs& inputs);

// An array of {name, type, shape}, and one line that says the same.
Json describe_inputs(const Inputs& inputs);
std::string inputs_text(const Json& described);

}  // namespace embercl::command
