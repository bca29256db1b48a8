// The operators on sequences, which launch no kernel.
#pragma once

#include <span>
#include <variant>

#include "plugin/graph/graph.hpp"
#include "plugin/runtime/execution/staged_values.hpp"

namespace embercl {

// The first stands for an input that is left out.
using StagedValue = std::variant<std::monostate, StagedTensor, Sequence>;

// These throw, saying what the value is instead.
const StagedTensor& as_tensor(const StagedValue& value);
int64_t as_integer(const StagedValue& value, StagedMemory& memory);

StagedValue run_sequence_node(const Node& node, std::span<const StagedValue> inputs,
                              StagedMemory& memory);

}  // namespace embercl
