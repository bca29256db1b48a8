// Sends much pageable memory to a GPU through a little pinned memory, which is several times as
// fast.
#pragma once

#include <array>

#include "plugin/runtime/device/memory.hpp"
#include "plugin/runtime/device/parallel_copier.hpp"

namespace embercl {

class StagedUploads {
 public:
  // For fewer bytes than this, pinning costs about what it saves.
  static constexpr uint64_t least_bytes = uint64_t{128} << 20;

  // The queue must have finished before this is destroyed.
  StagedUploads(const Context& context, const cl::CommandQueue& queue);

  // `from` is free again on return.
  void enqueue(const DeviceSpan& to, const std::byte* from);

 private:
  cl::CommandQueue queue_;
  Staging staging_;
  ParallelCopier copier_;
  std::array<cl::Event, 3> sent_;  // The last copy from each slot of the staging.
  size_t next_ = 0;
};

}  // namespace embercl
