// Which kernels must guard their sums against drift.
#pragma once

#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

// Adding n equal floats in turn can be off by n * 2^-26. A longer sum than this takes a kernel of
// its own, so that those for ordinary sizes on a GPU keep their speed and their registers.
inline constexpr int64_t longest_plain_sum = 8192;

// A CPU has less to lose by it.
inline bool is_long_sum(const DeviceFacts& device, Extent terms) {
  return terms > (device.is_cpu ? longest_plain_sum / 8 : longest_plain_sum);
}

// Defines LONG_SUMS and what sums.cl offers. Integers are exact at any length.
inline void write_sums(KernelWriter& kernel, DataType type, bool is_long) {
  kernel.define("LONG_SUMS", is_long && is_float(type));
  kernel.include("sums.cl");
}

}  // namespace embercl
