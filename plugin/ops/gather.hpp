// Reading at indices given in a tensor. An index out of range fails the run.
#pragma once

#include "plugin/ops/lowering.hpp"

namespace embercl {

// The index as an i32 from 0, where a negative one counts from the end.
Expr checked_index(const Lowering& op, const View& indices, Extent extent);

// The same where a negative one is out of range. `what` names it in the error.
Expr checked_row(const Lowering& op, const Expr& index, Extent rows, std::string_view what);

// How far from the first element of `data` each index points, when it replaces its own coordinate
// along the axis.
Expr element_distance(const Lowering& op, const View& data, const View& indices, int axis);

// The same, when the last axis of `tuples` holds coordinates from `first_axis` on. The other axes
// of `tuples` take the form of `shape`.
Expr tuple_distance(const Lowering& op, const View& data, const View& tuples, int first_axis,
                    const Extents& shape);

// As numpy.take.
View gather(const Lowering& op, const View& data, const View& indices, int axis);

}  // namespace embercl
