// Computes expressions on the host, which keeps shape arithmetic off the device.
#pragma once

#include <span>
#include <vector>

#include "plugin/ops/builder.hpp"

namespace embercl {

// Values are as open_scalar.hpp has them. These pin the layout of each view, but no value.

Extent element_of(const Buffer& buffer, int64_t index);

// The `count` values of an expression in row-major order. Every buffer that it reads is known.
Extents evaluate(const Expr& expr, int64_t count, std::span<const Buffer> buffers);

// Reduces `rows` equal runs of the values. Not for the kinds that give an index.
Extents reduce_rows(Reduce::Kind kind, std::span<const Extent> values, int64_t rows, DataType type);

// Writes values, given in row-major order, to where the view lies among `elements`.
void store_values(std::span<const Extent> values, const View& view, std::span<Extent> elements);

// Between such values, once they are fixed, and the bytes of a tensor.
int64_t element_bits(const Tensor& tensor, int64_t index);
void write_bits(DataType type, std::span<const int64_t> bits, std::byte* bytes);
Tensor tensor_of_bits(DataType type, Shape shape, std::span<const int64_t> bits);

}  // namespace embercl
