#include "plugin/runtime/drivers/intel.hpp"

namespace embercl {
namespace {

void describe_intel_device(Device& device) {
  // Observed in the CPU runtime alone.
  device.quirks.leaks_for_each_writing_thread = device.facts.is_cpu;
}

}  // namespace

std::optional<DriverTraits> recognize_intel(const PlatformIdentity& platform) {
  if (!platform.name.starts_with("Intel")) return std::nullopt;
  return DriverTraits{.describe = describe_intel_device};
}

}  // namespace embercl
