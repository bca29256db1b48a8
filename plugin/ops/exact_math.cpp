#include "plugin/ops/exact_math.hpp"

#include <cmath>

namespace embercl {
namespace {

// One step of Newton's method leaves an estimate less than 1 ulp off. Then the exact residuals of
// it and its neighbour tell which is nearer. Zeros, infinities and NaN are right from the start.
template <class Residual>
Expr refine(const Expr& rough, const Expr& slope, const Residual& residual) {
  const Expr close = rough + residual(rough) / slope;
  const Expr rest = residual(close);
  const Expr neighbour = apply(Op::next_after, {close, rest / slope * HUGE_VAL});
  const Expr best = select(magnitude(residual(neighbour)) < magnitude(rest), neighbour, close);
  return select(magnitude(close) > 0, best, rough);
}

}  // namespace

Expr exact_quotient(const Expr& dividend, const Expr& divisor) {
  const Expr negated = -divisor;
  return refine(dividend / divisor, divisor, [&](const Expr& quotient) {
    return apply(Op::multiply_add, {quotient, negated, dividend});
  });
}

Expr exact_root(const Expr& x) {
  const Expr rough = apply(Op::sqrt, {x});
  return refine(rough, rough + rough, [&](const Expr& root) {
    return apply(Op::multiply_add, {root, -root, x});
  });
}

}  // namespace embercl
