// The functions that the attributes of an LSTM, a GRU or an RNN name.
#pragma once

#include <string_view>
#include <vector>

#include "kernel_selector/primitives/expr.hpp"
#include "plugin/graph/graph.hpp"

namespace embercl {

// As `Recurrence::activations`, with the node's clip. Throws on what it does not know.
std::vector<std::vector<Expr>> recurrent_activations(const Node& node, int64_t directions);

// ONNX and its runtime disagree about the defaults of these.
inline constexpr std::string_view recurrent_activation_limits =
    "Affine, ScaledTanh and ThresholdedRelu need their parameters";

}  // namespace embercl
