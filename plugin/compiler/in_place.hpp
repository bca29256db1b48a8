// Finds the outputs that may share their memory with an input.
#pragma once

#include <optional>
#include <span>

#include "plugin/compiler/plan.hpp"

namespace embercl {

// Sets `in_place` where the primitives, as they will run, bear out an input's `Buffer::live`.
void find_in_place(const PrimitiveGraph& graph, std::span<PlanOutput> outputs);

// The output to which the primitive only copies a part of such an input, if it does. In place
// that copy is left out, provided that it has a launch of its own.
std::optional<size_t> copied_output(const PrimitiveGraph& graph, const Primitive& primitive);

}  // namespace embercl
