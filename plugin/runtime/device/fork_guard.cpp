#include "plugin/runtime/device/fork_guard.hpp"

#include <atomic>

#include "base/error.hpp"
#include "base/os/process.hpp"

namespace embercl {
namespace {

constexpr uint32_t no_driver_yet = UINT32_MAX;
std::atomic<uint32_t> driver_fork_depth = no_driver_yet;

}  // namespace

void note_driver_use() {
  check_not_forked();
  driver_fork_depth = fork_depth();
}

bool driver_is_inherited() { return driver_fork_depth < fork_depth(); }

void check_not_forked() {
  if (!driver_is_inherited()) return;
  fail(ErrorKind::device,
       "EmberCL cannot work in this process: it was forked after its parent had started the OpenCL "
       "driver, and drivers do not survive a fork. Register the provider, list devices and load "
       "models only after the fork, or start workers with the \"spawn\" method");
}

}  // namespace embercl
