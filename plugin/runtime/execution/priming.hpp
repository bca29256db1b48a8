// Has a driver that compiles kernels as they are launched do so now.
#pragma once

#include <span>

#include "plugin/runtime/execution/executable.hpp"

namespace embercl {

// Launches each kernel in each of its forms with zeros for arguments, and waits. The kernels for a
// CPU then do nothing, and any others are left out. The cache gets them all when the hold is done.
[[nodiscard]] CacheHold prime_kernels(std::span<const KernelOrder> orders, const Target& target,
                                      const SharedContext& context, ProgramLoader& programs);

}  // namespace embercl
