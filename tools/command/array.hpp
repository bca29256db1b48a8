// A tensor that the command owns.
#pragma once

#include <embercl/embercl.hpp>
#include <string>
#include <string_view>

#include "base/data_type.hpp"
#include "base/shape.hpp"

namespace embercl::command {

struct Array {
  DataType type = DataType::undefined;
  Shape shape;
  std::string bytes;  // Row-major and little-endian.

  TensorView view() const { return {embercl_type(type), shape, bytes.data()}; }
};

inline size_t byte_size(DataType type, const Shape& shape) {
  return embercl::byte_size(type, element_count(shape));
}

inline std::string_view bytes_of(const TensorView& tensor) {
  return {static_cast<const char*>(tensor.data), tensor.byte_size()};
}

}  // namespace embercl::command
