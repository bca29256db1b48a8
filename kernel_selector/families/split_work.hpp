// How the work-groups that share one result bring their parts together.
#pragma once

#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

// OpenCL 1.2 gives work-groups no way to see each other's stores, but PTX does.
inline bool combines_in_one_launch(const DeviceFacts& device) { return device.nvidia_sm >= 70; }

// Defines COMBINES_IN_ONE_LAUNCH and what that needs, and passes `splits` and `partials`.
inline void write_splits(KernelWriter& kernel, Extent splits, DataType type) {
  const bool in_one_launch = combines_in_one_launch(kernel.target().device);
  kernel.define("COMBINES_IN_ONE_LAUNCH", in_one_launch);
  kernel.word("splits", splits);
  kernel.output("partials", {scratch_buffer, is_float(type) ? DataType::f32 : type});
  if (!in_one_launch) return;
  kernel.output("arrivals", {counter_buffer, DataType::i32});
  kernel.include("arrivals.cl");
}

}  // namespace embercl
