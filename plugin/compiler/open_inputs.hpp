// Gives a run's inputs their open extents.
#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernel_selector/primitives/trace.hpp"
#include "plugin/graph/graph.hpp"
#include "plugin/ops/builder.hpp"

namespace embercl {

// Axes of different inputs that have the same one are expected to be equal. A name that one input
// has twice is not taken at its word, since some exporters call every open axis "N". Empty for an
// axis without a name.
std::string axis_identity(const std::vector<Dimension>& shape, size_t axis);

// Makes the variables of the inputs' PlanKey, and a buffer for each input. An extent is fixed where
// it is as declared, or 0.
std::vector<View> open_inputs(const Graph& graph, std::span<const Tensor> inputs,
                              const std::vector<bool>& reads_values, Trace& trace,
                              Builder& builder);

}  // namespace embercl
