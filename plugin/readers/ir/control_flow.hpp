// If, Loop and TensorIterator, as ONNX's If and Loop.
#pragma once

#include <functional>
#include <map>

#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {

// The values of a body's Parameter or Result layers, by their ids.
using BodyPorts = std::map<int64_t, ValueId>;

// Adds the nodes of a nested network to a body. It takes the Parameters, and gives the Results.
using BodyTranslator = std::function<BodyPorts(const Branch&, Body&, const BodyPorts&)>;

// For a layer that has branches. Returns its first output.
ValueId translate_control_flow(const Layer& layer, Translation& translation, Graph& graph,
                               const BodyTranslator& translate_body);

}  // namespace embercl::ir
