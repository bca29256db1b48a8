// Products of quantized matrices that come out as floats, as ONNX Runtime's optimizers fuse them.
#pragma once

#include <optional>

#include "plugin/ops/lowering.hpp"

namespace embercl {

struct Quantized {
  View values;
  View scale;
  std::optional<View> zero_point;
};

// From the inputs at these positions.
Quantized quantized_input(const Lowering& op, size_t values, size_t scale, size_t zero_point);

// The right operand is the node's input 1, and its operator packs with `pack_quantized`. The result
// has the type of the scales.
View multiply_quantized(Lowering& op, const Quantized& left, const Quantized& right,
                        const std::optional<View>& bias);
View pack_quantized(Lowering& op);

}  // namespace embercl
