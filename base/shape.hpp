// Tensor extents, and arithmetic on them that cannot overflow.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace embercl {

using Shape = std::vector<int64_t>;

// These three throw when the result does not fit, and `element_count` on a negative extent too.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);
int64_t element_count(std::span<const int64_t> shape);

// Such as "1x3x224x224", or "scalar".
std::string shape_text(std::span<const int64_t> shape);

constexpr int64_t ceil_div(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

}  // namespace embercl
