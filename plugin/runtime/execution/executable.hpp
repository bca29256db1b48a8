// A plan whose programs are built, and the way back when the device turns them down.
#pragma once

#include <atomic>
#include <vector>

#include "kernel_selector/devices/target.hpp"
#include "plugin/compiler/plan.hpp"
#include "plugin/runtime/programs/shared_context.hpp"

namespace embercl {

struct Executable {
  // Element i of `built` holds kernel i of the plan. Throws when a kernel does not fit the device.
  Executable(Plan from, std::vector<cl::Program> built, const Device& device);

  cl::Kernel new_kernel(size_t index) const;

  Plan plan;
  std::vector<cl::Program> programs;
  mutable std::atomic<bool> has_run = false;
};

// If `error`, met while making an Executable or preparing weights, can be avoided by planning for
// less, changes the target accordingly, warns, and returns true. It cannot do so for ever.
bool narrow_target(Target& target, const Error& error, const Log& log);

}  // namespace embercl
