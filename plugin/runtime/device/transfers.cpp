#include "plugin/runtime/device/transfers.hpp"

#include <algorithm>
#include <utility>

namespace embercl {
namespace {

// As well aligned as a buffer of its own, for any vector load.
constexpr int64_t slot_alignment = 256;

// The device fetches one chunk while the host stages the next.
constexpr uint64_t chunk_bytes = 4 << 20;

uint64_t align_slot(uint64_t offset) {
  return checked_add(int64_t(offset), slot_alignment - 1) / slot_alignment * slot_alignment;
}

}  // namespace

bool Transfers::arrange(std::span<const uint64_t> sizes) {
  const uint64_t limit = context_.device().facts.max_allocation_bytes;
  slots_.clear();
  block_sizes_.clear();
  for (const uint64_t bytes : sizes) {
    if (bytes == 0) {
      slots_.emplace_back();
      continue;
    }
    if (separate_ || block_sizes_.empty() || align_slot(block_sizes_.back()) + bytes > limit) {
      block_sizes_.push_back(0);
    }
    slots_.push_back({block_sizes_.size() - 1, align_slot(block_sizes_.back()), bytes});
    block_sizes_.back() = slots_.back().offset + bytes;
  }
  block_starts_.clear();
  staged_bytes_ = 0;
  for (const uint64_t bytes : block_sizes_) {
    block_starts_.push_back(staged_bytes_);
    staged_bytes_ = align_slot(staged_bytes_ + bytes);
  }
  return device_.reserve(context_, block_sizes_, separate_, purpose_);
}

void Transfers::release() {
  device_ = {};
  staging_.release();
}

Placement Transfers::placement(size_t tensor) const {
  const Slot& slot = slots_[tensor];
  return slot.bytes == 0 ? Placement{} : Placement{device_.buffer(slot.block), slot.offset};
}

void Transfers::enqueue_writes(std::span<const Tensor> tensors) {
  staging_.reserve(context_, queue_, staged_bytes_);
  uint64_t sent = 0;  // Of the current block.
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    for (uint64_t copied = 0; copied < slot.bytes;) {
      const uint64_t bytes = std::min(chunk_bytes, slot.bytes - copied);
      copier_.copy(staging_.data() + block_starts_[slot.block] + slot.offset + copied,
                   tensors[i].data + copied, bytes);
      copied += bytes;
      const uint64_t end = slot.offset + copied;
      if (end == block_sizes_[slot.block]) {
        enqueue_write(slot.block, std::exchange(sent, 0), end);
      } else if (end - sent >= chunk_bytes) {
        enqueue_write(slot.block, std::exchange(sent, end), end);
        check_cl(clFlush(queue_()), "copy the inputs to the device");
      }
    }
  }
}

void Transfers::enqueue_write(size_t block, uint64_t from, uint64_t to) const {
  check_cl(clEnqueueWriteBuffer(queue_(), device_.buffer(block), CL_FALSE, from, to - from,
                                staging_.data() + block_starts_[block] + from, 0, nullptr, nullptr),
           "copy the inputs to the device");
}

void Transfers::enqueue_reads() {
  for (size_t block = 0; block < block_sizes_.size(); ++block) {
    check_cl(clEnqueueReadBuffer(queue_(), device_.buffer(block), CL_FALSE, 0, block_sizes_[block],
                                 staging_.data() + block_starts_[block], 0, nullptr, nullptr),
             "copy the outputs from the device");
  }
}

void Transfers::prepare_reads() {
  staging_.reserve(context_, queue_, std::max<uint64_t>(staged_bytes_, 1));
}

const std::byte* Transfers::staged(size_t tensor) const {
  const Slot& slot = slots_[tensor];
  return staging_.data() + (slot.bytes == 0 ? 0 : block_starts_[slot.block] + slot.offset);
}

}  // namespace embercl
