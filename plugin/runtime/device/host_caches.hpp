// Caches of keys and values that lie in host memory and are updated there. Each has a copy on the
// device, and a run moves only the rows in use.
#pragma once

#include <span>
#include <vector>

#include "plugin/runtime/device/transfers.hpp"

namespace embercl {

class HostCaches {
 public:
  struct Cache {
    size_t input = 0;
    size_t output = 0;
    std::byte* memory = nullptr;
    uint64_t bytes = 0;
    uint64_t segments = 0;    // Equal parts of it.
    uint64_t live_bytes = 0;  // At the start of each.
  };

  HostCaches(const Context& context, const cl::CommandQueue& queue)
      : context_(context), queue_(queue), device_(context, queue, "the caches", false) {}

  // Those of one run. None may be empty.
  void clear() { caches_.clear(); }
  void add(const Cache& cache) { caches_.push_back(cache); }
  std::span<const Cache> caches() const { return caches_; }

  // A run takes these in order. The host's memory changes only in the last, after the wait.
  void enqueue_writes();
  DeviceSpan span(size_t cache) const;
  void enqueue_reads() const;
  void store_reads() const;

  void release();
  uint64_t device_bytes() const { return device_.device_bytes(); }

 private:
  // Neighbours on the device that are alike, which one command copies.
  struct Batch {
    size_t first = 0;
    size_t end = 0;
    uint64_t segments = 0;
    uint64_t staged_at = 0;
  };

  void arrange();
  template <class Command>
  void enqueue_batch(const Batch& batch, Command command) const;
  template <class Visit>
  void for_each_segment(const Batch& batch, const Visit& visit) const;

  const Context& context_;
  cl::CommandQueue queue_;
  std::vector<Cache> caches_;
  std::vector<Batch> batches_;
  std::vector<uint64_t> sizes_;
  Transfers device_;  // Only lays them out.
  Staging staging_;
};

}  // namespace embercl
