// One run of a model at a time, with its own queue and memory.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <span>
#include <vector>

#include "plugin/compiler/plan_report.hpp"
#include "plugin/runtime/execution/model.hpp"

namespace embercl {

// When a launch ran, by the device's clock, counted from the start of the first.
struct LaunchTime {
  double start_seconds = 0;
  double seconds = 0;
};

// For one thread at a time. After any error it can run again.
class Request {
 public:
  explicit Request(std::shared_ptr<LoadedModel> model);
  explicit Request(const Model& model) : Request(model.loaded()) {}
  Request(Request&&) noexcept;
  Request& operator=(Request&&) noexcept;
  ~Request();

  // An input stays set until it is set again. `data` is read by each `start`, and only then.
  void set_input(size_t index, DataType type, std::span<const int64_t> shape, const void* data);
  void set_inputs(std::span<const Tensor> inputs);

  // Kernels use these buffers of the model's context in place, from their first byte.
  void set_input_buffer(size_t index, DataType type, std::span<const int64_t> shape, cl_mem buffer);
  void set_output_buffer(size_t index, cl_mem buffer);  // Null sends it to the host again.

  // Plans and builds what these shapes still lack, enqueues the run, and returns without waiting.
  void start();
  bool is_done();  // Whether `wait` would return at once.
  void wait();
  void run();  // `start`, then `wait`.

  // Its type and shape are valid after `start` and its bytes after `wait`, until the next `start`.
  // It has no bytes when it went to a buffer of the application.
  const Tensor& output(size_t index) const;

  // The rest are about the last run, and need it to have been waited for without an error.
  void check_finished() const;
  PlanReport report() const;
  std::span<const Tensor> inputs() const;
  uint64_t device_bytes() const;  // The arena, inputs and outputs.

  // Launches its kernels `count` more times and waits, with no copy to or from the host.
  void replay(size_t count);
  // The median over `count` such replays, for each of the report's `launches`.
  std::vector<LaunchTime> time_launches(size_t count);

  const std::shared_ptr<LoadedModel>& model() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace embercl
