// What no real model comes near, and a hostile one may not pass. docs/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

#include <string_view>
#include "base/shape.hpp"

namespace embercl::limits {

inline constexpr size_t nodes = 500'000;  // In all bodies, with functions inlined.
inline constexpr size_t values = 2'000'000;
inline constexpr size_t rank = 32;
inline constexpr size_t nesting = 64;  // Bodies and function calls together.
inline constexpr int64_t tensor_elements = int64_t(1) << 40;
inline constexpr size_t inlined_bytes = size_t(128) << 20;  // Names and attributes.
inline constexpr size_t onnx_file_bytes = UINT32_MAX;       // External data is not counted.
inline constexpr size_t xml_bytes = size_t(64) << 20;
inline constexpr size_t xml_tags = 4'000'000;
inline constexpr size_t xml_nesting = 3 * nesting;  // An If takes three levels.

}  // namespace embercl::limits

namespace embercl {

// Throws when `count` is past the limit. `things` is a plural noun.
void check_count(size_t count, size_t limit, std::string_view things);

// Throws when the shape has a negative extent, or is past the limit on rank or on elements.
void check_tensor_size(const Shape& shape);

}  // namespace embercl
