// The device memory of a request, which all its plans share.
#pragma once

#include <span>
#include <vector>

#include "plugin/runtime/device/transfers.hpp"
#include "plugin/runtime/execution/arena_layout.hpp"
#include "plugin/runtime/execution/bound_plan.hpp"
#include "plugin/runtime/execution/loaded_model.hpp"

namespace embercl {

class RequestMemory {
 public:
  // The model must outlive it.
  RequestMemory(const LoadedModel& model, const cl::CommandQueue& queue);

  // Takes a buffer of the application in place of the request's own, or goes back with null.
  void set_input_buffer(size_t index, cl_mem buffer, uint64_t bytes);
  void set_output_buffer(size_t index, cl_mem buffer);
  cl_mem input_buffer(size_t index) const { return input_buffers_[index].buffer(); }
  cl_mem output_buffer(size_t index) const { return output_buffers_[index].buffer(); }

  // These two make room for a run of the plan. Each may lose what its memory held.
  void arrange_inputs(const Plan& plan, std::span<const Tensor> inputs);
  // The outputs, the status and the activations. True when one of the last two is lost.
  bool arrange_results(const BoundPlan& bound, ArenaLayout& arena, bool is_new_shape);
  // For the plan and sizes last arranged. They are the same for those again while `version` is.
  const Placements& placements() const { return placements_; }
  uint64_t version() const { return version_; }

  // Gives back all but the application's buffers.
  void release();
  uint64_t device_bytes() const;

  Transfers& inputs() { return inputs_; }
  Transfers& outputs() { return outputs_; }
  // What the last run left in host memory.
  const std::byte* staged_status() const { return outputs_.staged(0); }
  const std::byte* staged_output(size_t index) const { return outputs_.staged(index + 1); }

 private:
  struct ForeignBuffer {
    cl::Buffer buffer;
    uint64_t bytes = 0;
  };

  void set_buffer(ForeignBuffer& slot, cl_mem buffer, const Value& port, uint64_t needed);

  const LoadedModel& model_;
  bool exact_;
  Transfers inputs_;
  Transfers
      outputs_;  // The status comes first, so that it stays in place and needs no copy of its own.
  DeviceBlocks arena_;
  std::vector<ForeignBuffer> input_buffers_;
  std::vector<ForeignBuffer> output_buffers_;
  std::vector<uint64_t> sizes_;  // Kept, so that arranging need not allocate.
  Placements placements_;
  uint64_t version_ = 1;
};

}  // namespace embercl
