// Groups of nodes that a host can run as one, and what passes between them.
#pragma once

#include <vector>

#include "plugin/graph/graph.hpp"

namespace embercl {

// Indices into `Graph::nodes`, in order.
using NodeGroup = std::vector<size_t>;

// Puts the claimed nodes into the fewest groups that can each become one node without closing a
// cycle. Takes time in proportion to the graph's size.
std::vector<NodeGroup> form_groups(const Graph& graph, const std::vector<bool>& claimed);

// The values, constants apart, that enter and leave a group.
struct GroupBoundary {
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

std::vector<GroupBoundary> find_boundaries(const Graph& graph,
                                           const std::vector<NodeGroup>& groups);

// The nodes with a body that reads an outer value, not a constant, which no node of their group has
// as an input or an output.
NodeGroup find_lone_capturers(const Graph& graph, const std::vector<NodeGroup>& groups);

// The nodes in groups that make or read a sequence which is also used outside their group. Only
// tensors can pass through the host.
NodeGroup find_sequence_sharers(const Graph& graph, const std::vector<NodeGroup>& groups);

}  // namespace embercl
