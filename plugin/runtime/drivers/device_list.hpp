// The devices of all installed drivers.
#pragma once

#include <string>
#include <vector>

#include "plugin/runtime/device/device.hpp"

namespace embercl {

// The usable devices of all platforms, best first, found once per process. Never empty: it throws,
// saying what to install, when there is no loader or no device.
const std::vector<Device>& list_devices();

// Why platforms or devices were left out of that list.
const std::vector<std::string>& device_problems();

// One device, which need not be in the list, with its driver's vendor paths and quirks.
Device describe_device(cl_device_id id);

}  // namespace embercl
