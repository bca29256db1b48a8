#include "plugin/readers/ir/constants.hpp"

#include <algorithm>

#include "plugin/readers/limits.hpp"

namespace embercl::ir {

Tensor ConstantReader::read(const Attributes& data) {
  const Shape shape = data.shape("shape").value_or(Shape{-1});
  if (std::ranges::count(shape, -1) > 0) {
    fail(ErrorKind::invalid_model, "a constant cannot have the shape \"{}\"", data.text("shape"));
  }
  check_tensor_size(shape);
  const DataType type = holds_normal_floats(data) ? DataType::u4 : data.type("element_type");
  const SharedBytes stored = read_bytes(data, byte_size(type, element_count(shape)));
  return {type, shape, stored.bytes.data(), stored.owner};
}

SharedBytes ConstantReader::read_bytes(const Attributes& data, int64_t size) {
  if (size == 0) return {};
  const int64_t offset = data.integer("offset");
  if (offset < 0) fail(ErrorKind::invalid_model, "its offset is {}", offset);
  if (data.integer("size") != size) {
    fail(ErrorKind::invalid_model, "its type and shape need {} bytes, but its size is {}", size,
         data.integer("size"));
  }
  return files_.read(name_, offset, size);
}

}  // namespace embercl::ir
