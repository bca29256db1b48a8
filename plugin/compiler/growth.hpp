// How fast an expression can grow with the tensors that it reads.
#pragma once

#include "kernel_selector/primitives/expr.hpp"

namespace embercl {

// Whether it grows no faster than each tensor that it reads in full, as an activation function does
// and a square, a quotient or an exponential does not. Broadcast values count as constants.
bool grows_in_proportion(const Expr& expr);

}  // namespace embercl
