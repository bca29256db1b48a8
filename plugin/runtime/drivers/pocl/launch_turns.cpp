#include "plugin/runtime/drivers/pocl/launch_turns.hpp"

namespace embercl {

LaunchTurns& LaunchTurns::of_process() {
  // Never destroyed: by then the driver may be gone, or other threads still at work.
  static auto& turns = *new LaunchTurns;
  return turns;
}

cl_int LaunchTurns::launch(cl_context context, cl_command_queue queue, cl_kernel kernel,
                           size_t items, size_t group_size, cl_event* event) {
  const std::lock_guard lock(mutex_);
  if (context != last_context_) finish_last();
  const bool follows = last_() != nullptr;
  cl::Event launched;
  // PoCL submits a command without a flush, so the last one's queue needs none.
  const cl_int status =
      clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &group_size, follows ? 1 : 0,
                             follows ? &last_() : nullptr, &launched());
  if (status != CL_SUCCESS) return status;
  if (event != nullptr) clRetainEvent(*event = launched());
  last_ = std::move(launched);
  last_context_ = context;
  return CL_SUCCESS;
}

std::unique_lock<std::mutex> LaunchTurns::stop() {
  std::unique_lock lock(mutex_);
  finish_last();
  return lock;
}

void LaunchTurns::forget(cl_context context) {
  const std::lock_guard lock(mutex_);
  if (context == last_context_) finish_last();
}

void LaunchTurns::finish_last() {
  if (last_() != nullptr) clWaitForEvents(1, &last_());  // Its own request reports a failure.
  last_ = cl::Event();
  last_context_ = nullptr;
}

}  // namespace embercl
