// Nodes that need a larger tensor than the device can allocate.
#pragma once

#include <vector>

#include "plugin/ops/support.hpp"

namespace embercl {

// In order. It counts only what is sure to be stored: weights, what is computed from weights alone,
// inputs, and what the nodes found pass on. Other values may be fused away.
std::vector<Refusal> find_oversized(const Graph& graph, int64_t max_allocation_bytes);

}  // namespace embercl
