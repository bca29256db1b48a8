#include "plugin/runtime/drivers/oclgrind.hpp"

namespace embercl {

std::optional<DriverTraits> recognize_oclgrind(const PlatformIdentity& platform) {
  if (platform.name != "Oclgrind") return std::nullopt;
  return DriverTraits{.build_threads = 1};  // It compiles under one lock.
}

}  // namespace embercl
