// Turns primitives into a plan: selects their kernels and places their buffers.
#pragma once

#include <span>

#include "plugin/compiler/plan.hpp"
#include "plugin/ops/builder.hpp"

namespace embercl {

// A weight plan uploads what the host knows, where any other keeps it in its state.
enum class PlanKind { weights, run };

// `weights` are the places of the buffers with that role. The caller fills in `Plan::outputs` and
// `Plan::sizes`.
Plan schedule(const PrimitiveGraph& graph, PlanKind kind, std::span<const Location> weights,
              const Target& target);

// Of so many elements, and as yet without a destination.
Table plan_table(const OpenTable& table, DataType type, Extent count);

// How large a block that holds several tensors may be.
int64_t max_shared_block_bytes(const Target& target);

}  // namespace embercl
