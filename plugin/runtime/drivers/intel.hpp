// Intel's drivers, for its CPUs and for its GPUs.
#pragma once

#include <optional>

#include "plugin/runtime/drivers/driver_traits.hpp"

namespace embercl {

std::optional<DriverTraits> recognize_intel(const PlatformIdentity& platform);

}  // namespace embercl
