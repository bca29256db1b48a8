// Oclgrind, the simulator.
#pragma once

#include <optional>

#include "plugin/runtime/drivers/driver_traits.hpp"

namespace embercl {

std::optional<DriverTraits> recognize_oclgrind(const PlatformIdentity& platform);

}  // namespace embercl
