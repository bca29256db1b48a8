// The OpenCL devices of this machine, and the choice among them.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"
#include "kernel_selector/device_facts.hpp"

namespace embercl {

enum class DeviceKind { gpu, accelerator, cpu };  // In order of preference.

std::string_view kind_name(DeviceKind kind);

struct Device {
  size_t index = 0;  // In `list_devices()`.
  cl_device_id id = nullptr;
  DeviceKind kind = DeviceKind::cpu;
  std::string vendor;
  uint32_t vendor_id = 0;
  std::string platform;
  std::string driver_version;
  std::string opencl_version;
  int64_t memory_bytes = 0;
  int64_t clock_mhz = 0;
  bool shares_host_memory = false;
  DeviceFacts facts;  // With vendor paths on. Holds the name.
};

// The usable devices of all platforms, best first, found once per process. Never empty: it throws,
// saying what to install, when there is no loader or no device.
const std::vector<Device>& list_devices();

// Why platforms or devices were left out of that list.
const std::vector<std::string>& device_problems();

// `wanted` is the config key `device`: an index, part of a name, or empty for the best device.
// Falling back on a CPU is logged as a warning.
const Device& choose_device(std::span<const Device> devices, std::string_view wanted,
                            const Log& log);

// Asks the driver about one device, which need not be in the list.
Device describe_device(cl_device_id id);

}  // namespace embercl
