// A model's inputs, from files or made up.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tools/command/array.hpp"
#include "tools/command/library.hpp"

namespace embercl::command {

using Inputs = std::map<std::string, Array>;

Inputs read_inputs(const Options& options);

// Reads the inputs that are given as files, and generates the others. `inspect` is asked for the
// model's inputs, so that the caller chooses which process starts a driver.
Inputs complete_inputs(const Options& options, Shapes shapes,
                       const std::function<Json(const Options&, const Shapes&)>& inspect);

Shapes shapes_of(const Inputs& inputs);

// An array of {name, type, shape}, and one line that says the same.
Json describe_inputs(const Inputs& inputs);
std::string inputs_text(const Json& described);

}  // namespace embercl::command
