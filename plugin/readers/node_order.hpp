// Puts the nodes of a file into the order that a graph promises.
#pragma once

#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl {

// Moves each node behind those that it reads. Nodes that are in order already stay as they are.
// Throws, naming a node of it, when there is a cycle.
void sort_nodes(std::vector<Node>& nodes);

}  // namespace embercl
