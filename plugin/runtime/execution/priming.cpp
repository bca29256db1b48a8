#include "plugin/runtime/execution/priming.hpp"

#include <set>

#include "base/scope_exit.hpp"
#include "plugin/runtime/drivers/driver.hpp"

namespace embercl {
namespace {

cl::Kernel idle_kernel(const Executable& executable, size_t index, const SharedContext& context) {
  cl::Kernel kernel = executable.new_kernel(index);
  cl_uint position = 0;
  const auto set = [&]<class T>(const T& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    check_cl(clSetKernelArg(kernel(), position++, sizeof(T), &value), "prepare a kernel");
  };
  const Launch& launch = executable.launch_of(index);
  for (size_t i = 0; i < launch.tensors.size() + launch.anchors; ++i) set(context.placeholder());
  for (size_t i = 0; i < packed_arguments(launch.words.size(), launch.tensors.size()); ++i)
    set(PackedWords{});
  return kernel;
}

}  // namespace

CacheHold prime_kernels(std::span<const KernelOrder> orders, const Target& target,
                        const SharedContext& context, ProgramLoader& programs) {
  const Driver& driver = context.programs().driver();
  const bool launches_them = driver.compiles_at_launch() && target.device.is_cpu;
  std::vector<KernelLaunch> launches;
  std::vector<cl::Kernel> kernels;
  std::set<std::string_view> names;
  for (const auto& [executable, indices] : orders) {
    for (const size_t index : indices) {
      const std::string& name = executable->plan().kernels[index].name;
      if (!names.insert(name).second) continue;
      if (!launches_them) {
        launches.push_back({name});
        continue;
      }
      const size_t group_size = executable->launch_of(index).group_size;
      launches.push_back({name, 1, group_size});
      launches.push_back({name, driver.traits().large_launch_items / group_size + 1, group_size});
      kernels.insert(kernels.end(), 2, idle_kernel(*executable, index, context));
    }
  }
  CacheHold hold = programs.begin_first_run(launches);
  if (kernels.empty()) return hold;

  const cl::CommandQueue queue = context.new_queue();
  const ScopeExit finish([&] { clFinish(queue()); });
  for (size_t i = 0; i < kernels.size(); ++i) {
    const auto [name, groups, group_size] = launches[i];
    check_cl(driver.launch(queue(), kernels[i](), groups * group_size, group_size, nullptr),
             "prepare a kernel");
  }
  check_cl(clFinish(queue()), "prepare the kernels");
  return hold;
}

}  // namespace embercl
