// A plan with those of its kernels that are built, and the way back when the device turns one down.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "kernel_selector/devices/target.hpp"
#include "plugin/compiler/plan_key.hpp"
#include "plugin/compiler/plan_search.hpp"
#include "plugin/runtime/programs/shared_context.hpp"

namespace embercl {

// Any thread may call it.
class Executable {
 public:
  explicit Executable(KeyedPlan from);

  const Plan& plan() const { return plan_; }
  // If so, it fills `values` for those inputs.
  bool serves(const PlanKey& key, std::vector<int64_t>& values) const {
    return key.kind == kind_ && plan_.sizes.evaluate(key.variables, values);
  }

  // The kernels that are not built: those that these sizes launch, or else all.
  std::vector<size_t> unbuilt_kernels(std::optional<SizeValues> values) const;
  bool is_built(size_t kernel) const { return kernels_[kernel].is_built; }
  // Throws when the kernel does not fit the device.
  void set_program(size_t kernel, const cl::Program& program, const Device& device);
  cl::Kernel new_kernel(size_t kernel) const;
  // The first that uses the kernel. All pass the same kinds of arguments.
  const Launch& launch_of(size_t kernel) const { return *kernels_[kernel].launch; }

  // Whether a launch of the kernel has finished, among the small ones or among the large.
  std::atomic<bool>& has_run(size_t kernel, bool is_large) {
    return kernels_[kernel].has_run[is_large ? 1 : 0];
  }

 private:
  struct Kernel {
    const Launch* launch = nullptr;
    cl::Program program;  // Set once, before `is_built`.
    std::atomic<bool> is_built = false;
    std::array<std::atomic<bool>, 2> has_run{};
  };

  std::string kind_;
  Plan plan_;
  std::mutex mutex_;  // Of those who set a program.
  std::vector<Kernel> kernels_;
};

// Some kernels of an executable.
struct KernelOrder {
  Executable* executable;
  std::vector<size_t> kernels;
};

std::vector<KernelSource> sources_of(std::span<const KernelOrder> orders);

// Gets all in one call, so that small kernels share a program. Throws what that and `set_program`
// do.
void build_kernels(std::span<const KernelOrder> orders, ProgramLoader& loader,
                   const Device& device);

// If `error`, met while building kernels or preparing weights, can be avoided by planning for less,
// changes the target accordingly, warns, and returns true. It cannot do so for ever.
bool narrow_target(Target& target, const Error& error, const Log& log);

}  // namespace embercl
