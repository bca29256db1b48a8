// Functions of one element that several operators share.
#pragma once

#include <numbers>

#include "kernel_selector/primitives/expr.hpp"

namespace embercl {

inline Expr math(Op op, const Expr& x) { return apply(op, {x}); }

inline Expr sigmoid(const Expr& x) { return 1.0 / (1.0 + math(Op::exp, -x)); }

inline Expr relu(const Expr& x) { return clamp(x, 0, scalar(highest_value(x->type), x->type)); }

inline Expr softplus(const Expr& x) {
  return maximum(x, 0) + math(Op::log1p, math(Op::exp, -magnitude(x)));
}

inline Expr elu(const Expr& x, float alpha) { return select(x < 0, math(Op::expm1, x) * alpha, x); }

inline Expr leaky_relu(const Expr& x, const Expr& slope) { return select(x < 0, x * slope, x); }

inline Expr thresholded_relu(const Expr& x, float threshold) { return select(x > threshold, x, 0); }

inline Expr swish(const Expr& x, float alpha) { return x * sigmoid(x * alpha); }

inline Expr gelu(const Expr& x) {
  return x * 0.5 * (math(Op::erf, x * (1 / std::numbers::sqrt2)) + 1.0);
}

inline Expr gelu_by_tanh(const Expr& x) {
  constexpr double factor = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (math(Op::tanh, x * (x * x * 0.044715 + 1.0) * factor) + 1.0);
}

// Folds any index back into an axis, as between two mirrors that stand on its first and last
// elements or, with `repeats_edge`, just outside them.
inline Expr mirrored_index(const Expr& index, Extent extent, bool repeats_edge) {
  const Extent last = repeats_edge ? 2 * extent - 1 : 2 * extent - 2;
  const Expr positive = repeats_edge ? maximum(index, -1 - index) : magnitude(index);
  const Expr phase = positive % (repeats_edge ? last + 1 : last);
  return minimum(phase, last - phase);
}

}  // namespace embercl
