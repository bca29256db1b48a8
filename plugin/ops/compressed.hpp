// The layout of weights that stay compressed: a row of codes for each column of the product.
#pragma once

#include "plugin/ops/builder.hpp"

namespace embercl {

inline constexpr int64_t smallest_code_block = 16;
inline constexpr int64_t largest_code_block = int64_t{1} << 30;

// The least bytes of a row of k codes. A model's own rows end with a whole block, but a block as
// long as the row would make them up to twice as long.
int64_t code_row_bytes(int64_t k, int64_t block, int bits);

// Packs the last axis of i8 or u8 into rows of so many bytes. Signed codes move up by half of their
// range. With `high_first`, the first code of a byte is in its high bits.
View pack_codes(Builder& builder, const View& codes, int bits, Extent bytes,
                bool high_first = false);

}  // namespace embercl
