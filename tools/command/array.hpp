// A tensor that the command owns.
#pragma once

#include <embercl/embercl.h>

#include <string>
#include <string_view>

#include "base/data_type.hpp"
#include "base/shape.hpp"

namespace embercl::command {

struct Array {
  DataType type = DataType::undefined;
  Shape shape;
  std::string bytes;  // Row-major and little-endian.

  embercl_tensor view() const {
    return {embercl_type(type), shape.size(), shape.data(), bytes.data()};
  }
};

inline Shape shape_of(const embercl_tensor& tensor) {
  return {tensor.shape, tensor.shape + tensor.rank};
}

inline size_t byte_size(DataType type, const Shape& shape) {
  return checked_multiply(element_count(shape), int64_t(type_size(type)));
}

inline std::string_view bytes_of(const embercl_tensor& tensor) {
  return {static_cast<const char*>(tensor.data),
          byte_size(DataType(tensor.type), shape_of(tensor))};
}

}  // namespace embercl::command
