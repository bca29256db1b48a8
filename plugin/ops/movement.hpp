// Rearranging elements by a rule known on the host.
#pragma once

#include "plugin/ops/builder.hpp"

namespace embercl {

// There is at least one input, and each has the axis. The result has the largest one's layout.
View concatenate(Builder& builder, const std::vector<View>& inputs, int axis);

}  // namespace embercl
