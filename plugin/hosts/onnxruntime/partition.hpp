// Splits a graph between the plugin and its host.
#pragma once

#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl::ort {

// Indices into `Graph::nodes`, in order.
using NodeGroup = std::vector<size_t>;

// Puts the claimed nodes into the fewest groups that can each become one node without closing a
// cycle. Takes time in proportion to the graph's size.
std::vector<NodeGroup> partition(const Graph& graph, const std::vector<bool>& claimed);

// The nodes with a body that reads an outer value, not a constant, which no node of their group has
// as an input or an output.
NodeGroup find_lone_capturers(const Graph& graph, const std::vector<NodeGroup>& groups);

// The nodes in groups that make or read a sequence which is also used outside their group. Only
// tensors can pass through the host.
NodeGroup find_sequence_sharers(const Graph& graph, const std::vector<NodeGroup>& groups);

}  // namespace embercl::ort
