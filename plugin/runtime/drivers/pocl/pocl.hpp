// PoCL, the Portable Computing Language.
//
// It allocates a buffer at its first use, and aborts the process if it cannot. It also takes the
// memory from the heap, which keeps what is freed. HostBuffers spares every CPU device both.
// On a busy machine it has freed a buffer after the last wait returned, which HostBuffers awaits.
#pragma once

#include <optional>

#include "plugin/runtime/drivers/driver_traits.hpp"

namespace embercl {

std::optional<DriverTraits> recognize_pocl(const PlatformIdentity& platform);

}  // namespace embercl
