#include "plugin/runtime/execution/bound_plan.hpp"

namespace embercl {

Placement Placements::find(const Location& location) const {
  const std::vector<Placement>& blocks = location.space == Space::input    ? input
                                         : location.space == Space::output ? output
                                         : location.space == Space::weight ? weight
                                                                           : arena;
  if (location.block >= blocks.size()) return {};
  return {blocks[location.block].buffer, blocks[location.block].offset + location.offset};
}

BoundPlan::BoundPlan(std::shared_ptr<const Executable> executable, const SharedContext& context)
    : executable_(std::move(executable)),
      driver_(&context.programs().driver()),
      launches_(plan().steps.size()),
      state_(context.new_buffer(plan().state.size(), "small tensors", CL_MEM_READ_WRITE,
                                plan().state.data())) {
  for (size_t step = 0; step < launches_.size(); ++step) {
    const auto* launch = std::get_if<Launch>(&plan().steps[step]);
    if (launch == nullptr || launch->groups == 0) continue;
    launches_[step] = {executable_->new_kernel(launch->kernel), launch->groups * launch->group_size,
                       launch->group_size};
  }
}

void BoundPlan::place(const Placements& placements, const SharedContext& context) {
  for (size_t step = 0; step < launches_.size(); ++step) {
    if (launches_[step].global_size == 0) continue;
    cl_uint index = 0;
    const auto set = [&]<class T>(const T& value) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
      const cl_int status = clSetKernelArg(launches_[step].kernel(), index++, sizeof(T), &value);
      if (status != CL_SUCCESS) fail_step(status, sprint("set argument {} of", index - 1), step);
    };
    const auto set_argument = [&]<class T>(const T& argument) {
      if constexpr (std::is_same_v<T, Location>) {
        Placement place = argument.space == Space::state ? Placement{state_(), argument.offset}
                                                         : placements.find(argument);
        if (place.buffer == nullptr) place = {context.placeholder()};
        set(place.buffer);
        set(cl_ulong{place.offset});
      } else {
        set(argument);
      }
    };
    for (const Argument& argument : std::get<Launch>(plan().steps[step]).arguments) {
      std::visit(set_argument, argument);
    }
  }
}

void BoundPlan::enqueue_status_read(cl_command_queue queue, std::byte* to) const {
  if (plan().status_bytes() == 0) return;
  check_cl(clEnqueueReadBuffer(queue, state_(), CL_FALSE, 0, plan().status_bytes(), to, 0, nullptr,
                               nullptr),
           "read the run's status");
}

void BoundPlan::enqueue_status_reset(cl_command_queue queue) {
  if (plan().status_bytes() == 0) return;
  check_cl(clEnqueueWriteBuffer(queue, state_(), CL_FALSE, 0, plan().status_bytes(),
                                plan().state.data(), 0, nullptr, nullptr),
           "reset the run's status");
  status_ = {};
}

void BoundPlan::fail_step(cl_int status, std::string_view verb, size_t step) const {
  const auto& launch = std::get<Launch>(plan().steps[step]);
  fail_cl(status, sprint("{} the kernel {}{}{}", verb, plan().kernels[launch.kernel].name,
                         launch.nodes.empty() ? "" : " for ", join(launch.nodes)));
}

}  // namespace embercl
