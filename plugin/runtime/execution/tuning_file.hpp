// Tuning tables in the cache directory: one JSON file for each device name, whatever its driver.
#pragma once

#include <string>
#include <string_view>

#include "plugin/runtime/device/device.hpp"
#include "plugin/runtime/execution/config.hpp"

namespace embercl {

// What this config compiles for on this device, with the stored tuning table if there is one.
// A file that cannot be used is a warning.
Target stored_target(const Device& device, const Config& config, const Store& store,
                     const Log& log);

// Adds the choices to the stored table, and returns the file's path.
std::string store_tuning(const TuningTable& choices, const Device& device, const Config& config,
                         Store& store, const Log& log);

// Throws unless `text` is a tuning file for a device of this name.
TuningTable parse_tuning(std::string_view text, std::string_view device_name);

}  // namespace embercl
