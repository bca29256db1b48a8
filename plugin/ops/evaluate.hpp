// Computes expressions on the host, which keeps shape arithmetic off the device.
#pragma once

#include <span>
#include <vector>

#include "plugin/ops/builder.hpp"

namespace embercl {

Scalar element_of(const Tensor& tensor, int64_t index);

// The `count` values of an expression in row-major order. Every buffer that it reads is known.
std::vector<Scalar> evaluate(const Expr& expr, int64_t count, std::span<const Buffer> buffers);

// Reduces `rows` equal runs of the values. Not for the kinds that give an index.
std::vector<Scalar> reduce_rows(Reduce::Kind kind, std::span<const Scalar> values, int64_t rows,
                                DataType type);

// Writes values, given in row-major order, to where the view lies in `bytes`.
void store_values(std::span<const Scalar> values, const View& view, std::span<std::byte> bytes);

}  // namespace embercl
