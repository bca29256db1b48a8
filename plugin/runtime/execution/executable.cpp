#include "plugin/runtime/execution/executable.hpp"

#include <algorithm>
#include <bit>

#include "plugin/runtime/execution/run_status.hpp"

namespace embercl {
namespace {

// A built kernel is within the device's general limits by the plan, but not by the driver's word.
class Misfit : public Error {
 public:
  Misfit(const std::string& message, int64_t DeviceFacts::*limit, int64_t at_most)
      : Error(ErrorKind::device, message), limit(limit), at_most(at_most) {}

  int64_t DeviceFacts::*limit;
  int64_t at_most;  // What the limit should be at most, for the next try.
};

template <class T>
int64_t kernel_value(const cl::Kernel& kernel, const Device& device, cl_uint name) {
  T value = 0;
  check_cl(clGetKernelWorkGroupInfo(kernel(), device.id, name, sizeof(T), &value, nullptr),
           "query a kernel");
  return int64_t(value);
}

void check_fit(const cl::Kernel& kernel, const std::string& name, size_t group_size,
               const Device& device) {
  const int64_t largest = kernel_value<size_t>(kernel, device, CL_KERNEL_WORK_GROUP_SIZE);
  if (int64_t(group_size) > largest) {
    throw Misfit(sprint("the kernel {} needs work-groups of {}, but the driver allows it {}", name,
                        group_size, largest),
                 &DeviceFacts::max_work_group_size, int64_t(std::bit_floor(uint64_t(largest))));
  }
  const int64_t needed = kernel_value<cl_ulong>(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE);
  if (needed > device.facts.local_memory_bytes) {
    throw Misfit(sprint("the kernel {} needs {} bytes of local memory, but the device has {}", name,
                        needed, device.facts.local_memory_bytes),
                 &DeviceFacts::local_memory_bytes, device.facts.local_memory_bytes);
  }
}

cl::Kernel create_kernel(const cl::Program& program, const std::string& name) {
  cl_int status = CL_SUCCESS;
  cl::Kernel kernel(clCreateKernel(program(), name.c_str(), &status));
  if (status != CL_SUCCESS) fail_cl(status, sprint("create the kernel {}", name));
  return kernel;
}

}  // namespace

Executable::Executable(KeyedPlan from)
    : kind_(std::move(from.kind)), plan_(std::move(from.plan)), kernels_(plan_.kernels.size()) {
  for (const Step& step : plan_.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch != nullptr && kernels_.at(launch->kernel).launch == nullptr)
      kernels_[launch->kernel].launch = launch;
  }
}

std::vector<size_t> Executable::unbuilt_kernels(std::optional<SizeValues> values) const {
  std::vector<bool> is_listed(kernels_.size());
  std::vector<size_t> unbuilt;
  for (const Step& step : plan_.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr || is_built(launch->kernel) || is_listed[launch->kernel] ||
        (values && launch->groups.at(*values) == 0)) {
      continue;
    }
    is_listed[launch->kernel] = true;
    unbuilt.push_back(launch->kernel);
  }
  return unbuilt;
}

void Executable::set_program(size_t kernel, const cl::Program& program, const Device& device) {
  const std::string& name = plan_.kernels[kernel].name;
  if (!device.quirks.compiler_checks_fit)
    check_fit(create_kernel(program, name), name, launch_of(kernel).group_size, device);
  const std::lock_guard lock(mutex_);
  if (is_built(kernel)) return;
  kernels_[kernel].program = program;
  kernels_[kernel].is_built = true;
}

cl::Kernel Executable::new_kernel(size_t kernel) const {
  return create_kernel(kernels_[kernel].program, plan_.kernels[kernel].name);
}

std::vector<KernelSource> sources_of(std::span<const KernelOrder> orders) {
  std::vector<KernelSource> sources;
  for (const auto& [executable, kernels] : orders) {
    for (const size_t kernel : kernels) sources.push_back(executable->plan().kernels[kernel]);
  }
  return sources;
}

void build_kernels(std::span<const KernelOrder> orders, ProgramLoader& loader,
                   const Device& device) {
  const std::vector<cl::Program> programs = loader.get(sources_of(orders));
  auto program = programs.begin();
  for (const auto& [executable, kernels] : orders) {
    for (const size_t kernel : kernels) executable->set_program(kernel, *program++, device);
  }
}

bool narrow_target(Target& target, const Error& error, const Log& log) {
  if (const auto* unfit = dynamic_cast<const UnfitHalves*>(&error)) {
    unfit->widen(target, log);
    return true;
  }
  const auto* refusal = dynamic_cast<const DialectError*>(&error);
  if (refusal != nullptr && turn_off_dialect(target.device, refusal->dialect())) {
    log.warning("going on without {} kernels: {}", dialect_name(refusal->dialect()), error.what());
    return true;
  }
  const auto* misfit = dynamic_cast<const Misfit*>(&error);
  if (misfit == nullptr) return false;
  int64_t& limit = target.device.*misfit->limit;
  const int64_t lower = std::min(misfit->at_most, limit / 2);
  if (lower < 1) return false;
  limit = lower;
  log.warning("going on with smaller kernels: {}", error.what());
  return true;
}

}  // namespace embercl
