// Whether a group of nodes saves the host more than its copies cost.
#pragma once

#include <vector>

#include "plugin/partitioning/groups.hpp"

namespace embercl {

// For each group. Copying a tensor costs the host a pass over its memory, and so does a light
// operator. So a group is worth its copies if it has more light nodes than copies, or any other.
// Sizes play no part: they are mostly open, and a declared one is only a hint.
std::vector<bool> find_worth_copies(const Graph& graph, const std::vector<NodeGroup>& groups);

}  // namespace embercl
