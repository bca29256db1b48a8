#include "plugin/runtime/device/device_heap.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace embercl {
namespace {

// Up to here, a copy of its own costs more than the bytes do.
constexpr uint64_t small_block_bytes = 64 << 10;
// A freed block waits for so many later frees, which is several runs of a model with many outputs.
constexpr uint64_t frees_before_giving_back = 1024;
constexpr uint64_t most_idle_bytes = uint64_t{1} << 30;

// In steps of up to a quarter, so that a tensor that grows finds a freed block that fits.
uint64_t capacity_for(uint64_t bytes) {
  const uint64_t step = std::max<uint64_t>(std::bit_floor(bytes) / 4, 4096);
  return (std::max<uint64_t>(bytes, 1) + step - 1) / step * step;
}

}  // namespace

std::byte* DeviceHeap::allocate(uint64_t bytes) {
  const uint64_t capacity = std::max(bytes, capacity_for(bytes));
  const std::lock_guard lock(mutex_);
  Block block;
  const auto fits = std::ranges::find(idle_.rbegin(), idle_.rend(), capacity, &Block::capacity);
  if (fits != idle_.rend()) {
    block = std::move(*fits);
    idle_.erase(std::next(fits).base());
    idle_bytes_ -= capacity;
  } else {
    block = {reserve_addresses(capacity), capacity};
    if (!block.addresses)
      fail(ErrorKind::out_of_memory, "out of memory: a tensor cannot have {} bytes", bytes);
  }
  block.bytes = bytes;
  std::byte* start = block.addresses.get();
  used_.emplace(start, std::move(block));
  return start;
}

void DeviceHeap::free(const std::byte* start) {
  const std::lock_guard lock(mutex_);
  auto entry = used_.extract(start);
  if (entry.empty()) return;
  Block& block = idle_.emplace_back(std::move(entry.mapped()));
  block.home = Home::nowhere;
  block.freed_at = ++frees_;
  block.use.reset();
  if (block.capacity > largest_host_output) block.host.reset();
  idle_bytes_ += block.capacity;
  while (!idle_.empty() && (idle_bytes_ > most_idle_bytes ||
                            frees_ - idle_.front().freed_at > frees_before_giving_back)) {
    idle_bytes_ -= idle_.front().capacity;
    idle_.pop_front();
  }
}

void DeviceHeap::trim() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
}

void DeviceHeap::prefer(ContextPointer context) {
  const std::lock_guard lock(mutex_);
  preferred_ = std::move(context);
}

DeviceHeap::Part DeviceHeap::find(const std::byte* address, uint64_t bytes) {
  if (auto after = used_.upper_bound(address); after != used_.begin()) {
    auto& [start, block] = *--after;
    const uint64_t offset = uintptr_t(address) - uintptr_t(start);
    if (offset <= block.bytes && bytes <= block.bytes - offset) return {block, offset, bytes};
  }
  fail(ErrorKind::invalid_argument,
       "a tensor of {} bytes is said to be on the device, but does not lie in memory from "
       "EmberCL's allocator",
       bytes);
}

template <class Enqueue>
void DeviceHeap::on_queue(const Block& block, const Enqueue& enqueue) {
  cl::CommandQueue& queue = queues_[block.context];
  if (queue() == nullptr) queue = block.context->new_queue();
  try {
    enqueue(queue());
  } catch (const Error&) {
    clFinish(queue());
    throw;
  }
  check_cl(clFinish(queue()), "copy a tensor");
}

void DeviceHeap::move_to_host(Block& block) {
  if (!block.host) block.host = allocate_host_pages(block.capacity, "tensors");
  if (block.home == Home::device) read(block.host.get(), {block, 0, block.bytes});
  block.home = Home::host;
}

uint64_t DeviceHeap::give_buffer(Block& block, const ContextPointer& context) {
  const uint64_t limit = context->device().facts.max_allocation_bytes;
  const uint64_t bytes = block.bytes > limit ? block.bytes : std::min(block.capacity, limit);
  block.buffer = context->new_buffer(bytes, "tensors");
  block.context = context;
  return bytes;
}

void DeviceHeap::move_to_device(Block& block, const ContextPointer& context) {
  if (block.context != context) {
    if (block.home == Home::device) move_to_host(block);
    const uint64_t bytes = give_buffer(block, context);
    // The unused rows of a cache that nobody has filled should hold numbers.
    if (block.home == Home::nowhere)
      on_queue(block, [&](auto queue) { enqueue_zeros(queue, {block.buffer(), 0, bytes}); });
  }
  if (block.home == Home::host) {
    const Part whole{block, 0, block.bytes};
    on_queue(block, [&](auto queue) { enqueue_upload(queue, whole.span(), whole.host()); });
    block.host.reset();
  }
  block.home = Home::device;
}

void DeviceHeap::write(const Part& to, const std::byte* from) {
  Block& block = to.block;
  const bool is_small = block.bytes <= small_block_bytes;
  if (is_small && to.bytes == block.bytes) block.home = Home::nowhere;
  if (block.home == Home::nowhere && !is_small) {
    if (!block.context && preferred_ && to.bytes == block.bytes &&
        block.bytes <= uint64_t(preferred_->device().facts.max_allocation_bytes))
      give_buffer(block, preferred_);
    if (block.context) block.home = Home::device;
  }
  if (block.home == Home::device) {
    on_queue(block, [&](auto queue) { enqueue_upload(queue, to.span(), from); });
  } else {
    move_to_host(block);
    std::memmove(to.host(), from, to.bytes);
  }
}

void DeviceHeap::read(std::byte* to, const Part& from) {
  if (from.block.home == Home::device) {
    on_queue(from.block, [&](auto queue) { enqueue_download(queue, to, from.span()); });
  } else if (from.block.home == Home::host) {
    std::memcpy(to, from.host(), from.bytes);
  } else {
    std::memset(to, 0, from.bytes);
  }
}

void DeviceHeap::write(const std::byte* to, const std::byte* from, uint64_t bytes) {
  if (bytes == 0) return;
  const std::lock_guard lock(mutex_);
  write(find(to, bytes), from);
}

void DeviceHeap::read(std::byte* to, const std::byte* from, uint64_t bytes) {
  if (bytes == 0) return;
  const std::lock_guard lock(mutex_);
  const Part part = find(from, bytes);
  if (part.block.use) *part.block.use = true;
  read(to, part);
}

void DeviceHeap::copy(const std::byte* to, const std::byte* from, uint64_t bytes) {
  if (bytes == 0 || to == from) return;
  const std::lock_guard lock(mutex_);
  const Part target = find(to, bytes);
  const Part source = find(from, bytes);
  if (source.block.home != Home::device) {
    move_to_host(source.block);
    write(target, source.host());
    return;
  }
  move_to_device(target.block, source.block.context);
  on_queue(source.block, [&](auto queue) {
    enqueue_copy(queue, {target.block.buffer(), target.offset}, source.span());
  });
}

std::shared_ptr<const std::byte> DeviceHeap::small_on_host(const std::byte* address,
                                                           uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const Part part = find(address, bytes);
  if (part.block.home != Home::host || part.block.bytes > small_block_bytes) return nullptr;
  return {part.block.host, part.host()};
}

DeviceSpan DeviceHeap::on_device(const std::byte* address, uint64_t bytes,
                                 const ContextPointer& context) {
  if (bytes == 0) return {};
  const std::lock_guard lock(mutex_);
  const Part part = find(address, bytes);
  if (part.block.use) *part.block.use = false;
  move_to_device(part.block, context);
  return part.span();
}

DeviceSpan DeviceHeap::for_output(const std::byte* address, uint64_t bytes,
                                  const ContextPointer& context, const HostUse& use) {
  if (bytes == 0) return {};
  const std::lock_guard lock(mutex_);
  const Part part = find(address, bytes);
  part.block.use = use;
  move_to_device(part.block, context);
  return part.span();
}

void DeviceHeap::store_output(const std::byte* to, const std::byte* from, uint64_t bytes,
                              const HostUse& use) {
  if (bytes == 0) return;
  const std::lock_guard lock(mutex_);
  const Part part = find(to, bytes);
  part.block.use = use;
  if (bytes == part.block.bytes) {
    part.block.home = Home::nowhere;
    move_to_host(part.block);
  }
  write(part, from);
}

}  // namespace embercl
