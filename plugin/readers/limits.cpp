#include "plugin/readers/limits.hpp"

#include "base/error.hpp"

namespace embercl {

void check_tensor_size(const Shape& shape) {
  if (shape.size() > limits::rank) {
    fail(ErrorKind::unsupported, "it is past the limit of {} dimensions", limits::rank);
  }
  if (element_count(shape) > limits::tensor_elements) {
    fail(ErrorKind::unsupported, "the shape {} is past the limit of {} elements", shape_text(shape),
         limits::tensor_elements);
  }
}

}  // namespace embercl
