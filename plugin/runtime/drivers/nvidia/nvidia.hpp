// NVIDIA's own driver. Other drivers for its GPUs take no inline PTX, and count as unknown.
#pragma once

#include <optional>

#include "plugin/runtime/drivers/driver_traits.hpp"

namespace embercl {

std::optional<DriverTraits> recognize_nvidia(const PlatformIdentity& platform);

}  // namespace embercl
