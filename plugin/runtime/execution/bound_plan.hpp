// A plan's launches with their arguments set, ready to enqueue.
#pragma once

#include <memory>
#include <vector>

#include "plugin/runtime/device/memory.hpp"
#include "plugin/runtime/drivers/driver.hpp"
#include "plugin/runtime/execution/executable.hpp"
#include "plugin/runtime/execution/run_status.hpp"

namespace embercl {

// The blocks of each space but `state`.
struct Placements {
  std::vector<Placement> input;
  std::vector<Placement> output;
  std::vector<Placement> weight;
  std::vector<Placement> arena;

  // Its buffer is null when the block is empty or unused.
  Placement find(const Location& location) const;
};

// Has a kernel object for each launch, and the plan's state block. For one thread at a time.
class BoundPlan {
 public:
  // The context must outlast it.
  BoundPlan(std::shared_ptr<const Executable> executable, const SharedContext& context);

  const Executable& executable() const { return *executable_; }
  const Plan& plan() const { return executable_->plan; }

  // Points the kernels at this memory, which must last while they are used.
  void place(const Placements& placements, const SharedContext& context);

  // Does nothing, and gives no event, for an upload or for a launch of no work-groups.
  void enqueue_step(cl_command_queue queue, size_t step, cl_event* event = nullptr) const {
    const BoundLaunch& launch = launches_[step];
    if (launch.global_size == 0) return;
    const cl_int status =
        driver_->launch(queue, launch.kernel(), launch.global_size, launch.group_size, event);
    if (status != CL_SUCCESS) fail_step(status, "launch", step);
  }

  void enqueue(cl_command_queue queue) const {
    for (size_t step = 0; step < launches_.size(); ++step) enqueue_step(queue, step);
  }

  // Has the queue copy the plan's `status_bytes` to `to`, for `check_status` once it has finished.
  void enqueue_status_read(cl_command_queue queue, std::byte* to) const;
  void check_status(const std::byte* bytes, ErrorKind kind) { status_.check(plan(), bytes, kind); }
  // Forgets the runs whose status was not read.
  void enqueue_status_reset(cl_command_queue queue);

 private:
  struct BoundLaunch {
    cl::Kernel kernel;
    size_t global_size = 0;
    size_t group_size = 0;
  };

  [[noreturn]] void fail_step(cl_int status, std::string_view verb, size_t step) const;

  std::shared_ptr<const Executable> executable_;
  const Driver* driver_;
  std::vector<BoundLaunch> launches_;  // One for each step.
  cl::Buffer state_;
  RunStatus status_;
};

}  // namespace embercl
