// A model's inputs, from files or made up.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/command/array.hpp"
#include "tools/command/library.hpp"

namespace embercl::command {

using Inputs = std::map<std::string, Array>;

Inputs read_inputs(const Options& options);

// For each set of shapes, reads the inputs that are given as files, and generates the others.
// A fresh process looks at the model, so call it before this one starts a driver.
std::vector<Inputs> complete_input_sets(const Options& options);

InputShapes shapes_of(const Inputs& inputs);

// An array of {name, type, shape}, and one line that says the same.
Json describe_inputs(const Inputs& inputs);
std::string inputs_text(const Json& described);

}  // namespace embercl::command
