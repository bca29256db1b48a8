#include "kernel_selector/writer/dispatch.hpp"

#include <limits>

#include "base/error.hpp"

namespace embercl {

void check_launch_size(int64_t groups, int64_t group_size) {
  if (groups > std::numeric_limits<int32_t>::max() / group_size) {
    fail(ErrorKind::unsupported, "{} work-groups of {} are past the limit of 2^31 - 1 work-items",
         groups, group_size);
  }
}

}  // namespace embercl
