// Keeps PoCL before 6.0 from aborting the process.
//
// It counts the running launches of each compiled form of a kernel, in one table for the process.
// When a launch ends it lowers the count of the form that was used last, which need not be the
// launch's own, and asserts that this was above zero. A wider launch adds a form, and so does
// taking a binary. So launches take turns, on all queues, and none runs while a binary is taken.
#pragma once

#include <cstddef>
#include <mutex>

#include "plugin/runtime/device/opencl.hpp"

namespace embercl {

// Any thread may call it.
class LaunchTurns {
 public:
  static LaunchTurns& of_process();

  // Enqueues a launch behind the last one. Waits for that only if it is in another context.
  cl_int launch(cl_context context, cl_command_queue queue, cl_kernel kernel, size_t items,
                size_t group_size, cl_event* event);
  // Waits for all launches. No other is enqueued while the result is held.
  [[nodiscard]] std::unique_lock<std::mutex> stop();
  // Lets go of the context, which the last launch's event would keep alive.
  void forget(cl_context context);

 private:
  void finish_last();

  std::mutex mutex_;
  cl::Event last_;
  cl_context last_context_ = nullptr;
};

}  // namespace embercl
