// Separates what depends only on constants, and so runs once, from the rest of a graph.
#pragma once

#include <vector>

#include "plugin/compiler/plan.hpp"
#include "plugin/ops/lowering.hpp"

namespace embercl {

// Where every plan of a model starts from.
struct PreparedWeights {
  std::vector<Buffer> buffers;      // The weights, and small constants that the host keeps.
  Bindings bindings;                // Of the constants that the remaining nodes read.
  std::vector<Location> locations;  // Of the weights.
};

// Takes the constants, and the nodes that read nothing else, out of the graph. Returns the plan
// that computes what the remaining nodes need of them, in the layouts that their kernels read.
Plan prepare_weights(Graph& graph, const Target& target, PreparedWeights& prepared);

}  // namespace embercl
