#include "plugin/runtime/drivers/pocl/pocl.hpp"

#include <charconv>

#include "base/text.hpp"
#include "plugin/runtime/drivers/pocl/launch_turns.hpp"

namespace embercl {
namespace {

// From a platform version such as "OpenCL 3.0 PoCL 3.1+debian". Nothing for another driver.
std::optional<int> pocl_major_version(std::string_view version) {
  for (const std::string_view name : {" PoCL ", " pocl "}) {
    const size_t place = version.find(name);
    if (place == std::string_view::npos) continue;
    int major = 0;
    std::from_chars(version.data() + place + name.size(), version.data() + version.size(), major);
    return major;
  }
  return std::nullopt;
}

constexpr size_t small_grid_limit = 65535;  // Narrower launches are compiled apart.

// Stored with the binary, so the text never changes.
std::string pocl_launch_form(std::string_view kernel, size_t groups, size_t group_size) {
  const bool small = groups * group_size < small_grid_limit;
  return sprint("{}/{}/{}", kernel, group_size, small ? "small" : "large");
}

}  // namespace

std::optional<DriverTraits> recognize_pocl(const PlatformIdentity& platform) {
  const std::optional<int> major = pocl_major_version(platform.version);
  if (!major) return std::nullopt;
  return DriverTraits{
      // 3.1 lists no device, and says nothing, when it cannot create its own cache.
      .no_device_advice =
          "It needs a writable folder for its own cache: set POCL_CACHE_DIR, "
          "XDG_CACHE_HOME or HOME to one",
      // It compiles under one lock.
      .build_threads = 1,
      // It spends a load waiting for the disk: it unpacks each kernel into a file, and syncs that.
      .load_threads = 8,
      // The syncs for one program come in turn.
      .bundle_parts = 4,
      .launch_form = pocl_launch_form,
      .large_launch_items = small_grid_limit,
      .turns = *major < 6 ? &LaunchTurns::of_process() : nullptr};
}

}  // namespace embercl
