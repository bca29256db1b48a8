// Device memory that goes by addresses, for a host that knows only pointers.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "base/os/pages.hpp"
#include "plugin/runtime/device/memory.hpp"

namespace embercl {

// Each block is a range of addresses with nothing behind it, so that a pointer into it stands for a
// buffer and an offset. A block belongs to no device until a model uses it or a large write fills
// it, and what is written before then waits in host memory. So allocating needs no driver, and
// small inputs can travel with the run's one copy. Any thread may call it, and each call has
// finished its copies on return.
class DeviceHeap {
 public:
  using ContextPointer = std::shared_ptr<const Context>;
  // Whether what a model wrote for one of its outputs was last used by the host, or on the device.
  using HostUse = std::shared_ptr<std::atomic<bool>>;
  // Up to here, an output that the host will read costs less in the run's own copy.
  static constexpr uint64_t largest_host_output = 1 << 20;

  std::byte* allocate(uint64_t bytes);
  void free(const std::byte* start);
  // Gives back the freed blocks, which otherwise wait a while to be used again.
  void trim();
  // Has large writes go straight to this context, which a model has just been loaded on.
  void prefer(ContextPointer context);

  // The rest throw unless the bytes lie in one block.
  void write(const std::byte* to, const std::byte* from, uint64_t bytes);
  void read(std::byte* to, const std::byte* from, uint64_t bytes);
  void copy(const std::byte* to, const std::byte* from, uint64_t bytes);

  // The bytes, if their block is small and still in host memory. Else null.
  std::shared_ptr<const std::byte> small_on_host(const std::byte* address, uint64_t bytes);
  // Brings the block to that context, where it then stays.
  DeviceSpan on_device(const std::byte* address, uint64_t bytes, const ContextPointer& context);

  // These two are for an output, and have the next use of its block set `use`. The first is as
  // `on_device`. The second leaves the bytes in host memory, unless they are only part of a block.
  DeviceSpan for_output(const std::byte* address, uint64_t bytes, const ContextPointer& context,
                        const HostUse& use);
  void store_output(const std::byte* to, const std::byte* from, uint64_t bytes, const HostUse& use);

 private:
  enum class Home { nowhere, host, device };

  struct Block {
    Pages addresses;
    uint64_t capacity = 0;
    uint64_t bytes = 0;
    Home home = Home::nowhere;
    std::shared_ptr<std::byte> host;
    ContextPointer context;
    cl::Buffer buffer;
    HostUse use;
    uint64_t freed_at = 0;
  };

  struct Part {
    Block& block;
    uint64_t offset;
    uint64_t bytes;

    DeviceSpan span() const { return {block.buffer(), offset, bytes}; }
    std::byte* host() const { return block.host.get() + offset; }
  };

  Part find(const std::byte* address, uint64_t bytes);
  void write(const Part& to, const std::byte* from);
  void read(std::byte* to, const Part& from);
  void move_to_host(Block& block);
  static uint64_t give_buffer(Block& block, const ContextPointer& context);  // Returns its size.
  void move_to_device(Block& block, const ContextPointer& context);
  // Has `enqueue` put commands in a queue of the block's context, and waits for them.
  template <class Enqueue>
  void on_queue(const Block& block, const Enqueue& enqueue);

  std::mutex mutex_;
  std::map<const std::byte*, Block> used_;
  std::deque<Block> idle_;  // The longest unused first.
  uint64_t idle_bytes_ = 0;
  uint64_t frees_ = 0;
  ContextPointer preferred_;
  std::map<ContextPointer, cl::CommandQueue> queues_;
};

}  // namespace embercl
