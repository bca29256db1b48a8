// The layout of weights that stay compressed: a row of codes for each column of the product.
#pragma once

#include <cstdint>

namespace embercl {

inline constexpr int64_t smallest_code_block = 16;
inline constexpr int64_t largest_code_block = int64_t{1} << 30;

// The least bytes of a row of k codes. A model's own rows end with a whole block, but a block as
// long as the row would make them up to twice as long.
int64_t code_row_bytes(int64_t k, int64_t block, int bits);

}  // namespace embercl
