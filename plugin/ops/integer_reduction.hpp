// Reductions of integers that are exact, and do not overflow on the way to a result that fits.
#pragma once

#include <string_view>

#include "plugin/ops/builder.hpp"

namespace embercl {

// Each keeps the reduced axes, with extent 1, and gives a value that the input's type can hold. An
// i32 result that does not fit saturates, as in ONNX Runtime, and any other wraps.
Expr integer_sum(Builder& builder, const View& input, const Axes& axes);
Expr integer_sum_of_magnitudes(Builder& builder, const View& input, const Axes& axes);
Expr integer_sum_of_squares(Builder& builder, const View& input, const Axes& axes);
Expr integer_product(Builder& builder, const View& input, const Axes& axes);
// These two round towards zero. The norm takes integers of up to 32 bits.
Expr integer_mean(Builder& builder, const View& input, const Axes& axes);
Expr integer_norm(Builder& builder, const View& input, const Axes& axes);
inline constexpr std::string_view no_wide_norms = "integers of 64 bits are not supported here";

}  // namespace embercl
