#include "plugin/readers/limits.hpp"

#include "base/error.hpp"

namespace embercl {

void check_count(size_t count, size_t limit, std::string_view things) {
  if (count > limit) fail(ErrorKind::unsupported, "it is past the limit of {} {}", limit, things);
}

void check_tensor_size(const Shape& shape) {
  check_count(shape.size(), limits::rank, "dimensions");
  if (element_count(shape) > limits::tensor_elements) {
    fail(ErrorKind::unsupported, "the shape {} is past the limit of {} elements", shape_text(shape),
         limits::tensor_elements);
  }
}

}  // namespace embercl
