// Quotients and roots of floats as the CPU gives them. OpenCL's may be 3 ulp off, and NVIDIA's are
// not exact, so that rounding one could give another integer.
#pragma once

#include "kernel_selector/primitives/expr.hpp"

namespace embercl {

Expr exact_quotient(const Expr& dividend, const Expr& divisor);
Expr exact_root(const Expr& x);

}  // namespace embercl
