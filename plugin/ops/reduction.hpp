// Reductions over any axes, for the operators that are made of them.
#pragma once

#include "plugin/ops/builder.hpp"

namespace embercl {

// Reduces `source`, which broadcasts to `shape`. The result keeps the reduced axes, with extent 1.
// Floats come out as f32.
View reduce_axes(Builder& builder, Reduce::Kind kind, const Expr& source, const Shape& shape,
                 const Axes& axes);

// The same for the mean, in the type of `source`.
View mean_of_axes(Builder& builder, const Expr& source, const Shape& shape, const Axes& axes);

}  // namespace embercl
