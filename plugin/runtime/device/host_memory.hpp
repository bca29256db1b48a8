// Large blocks of the host's memory: a CPU device's buffers, and staging that is not pinned.
//
// A driver may abort when it runs out of such memory, and keep what is freed. So a CPU device is
// given its memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/os/pages.hpp"
#include "plugin/runtime/device/opencl.hpp"

namespace embercl {

// Throws an `out_of_memory` error that names `purpose`, such as "the weights".
Pages allocate_host_pages(uint64_t bytes, std::string_view purpose);

// Makes the buffers of one CPU device. Any thread may call it.
class HostBuffers {
 public:
  // The system promises more memory than it has, and kills the process that then uses it. So the
  // buffers that exist at one time are held to `limit` bytes.
  explicit HostBuffers(uint64_t limit) : limit_(limit) {}

  cl::Buffer create(cl_context context, uint64_t bytes, std::string_view purpose) const;

 private:
  uint64_t limit_;
  // Shared with the buffers, which the driver may free after this is gone.
  std::shared_ptr<std::atomic<uint64_t>> in_use_ = std::make_shared<std::atomic<uint64_t>>(0);
};

}  // namespace embercl
