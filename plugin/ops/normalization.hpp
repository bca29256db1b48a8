// Softmax and standardization on views, for the operators that are made of them.
#pragma once

#include "plugin/ops/lowering.hpp"

namespace embercl {

// Scales the input by statistics taken over `axes`. The result has the input's layout.
View normalize_axes(Builder& builder, Normalize::Kind kind, const View& input, const Axes& axes,
                    float epsilon = 0, bool hidden_rows_are_zero = false);

void lower_rms_normalization(Lowering& op);

}  // namespace embercl
