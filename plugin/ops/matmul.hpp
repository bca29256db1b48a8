// Matrix products on views, for the operators that come down to one.
#pragma once

#include "plugin/ops/builder.hpp"

namespace embercl {

// Brings a matrix, or a batch of them, into the layout of a right operand. Other layouts work too,
// at the price of a copy in every run.
View pack_right_operand(Builder& builder, const View& right);

// As numpy.matmul: batches broadcast, and a vector stands for one row or column.
View multiply_matrices(Builder& builder, View left, View right);

}  // namespace embercl
