#include "plugin/runtime/device/host_caches.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace embercl {
namespace {

// The device fetches one batch while the host gathers the next.
constexpr uint64_t most_batch_bytes = 4 << 20;

}  // namespace

DeviceSpan HostCaches::span(size_t cache) const {
  const Placement place = device_.placement(cache);
  return {place.buffer, place.offset, caches_[cache].bytes};
}

void HostCaches::arrange() {
  const bool is_as_before = std::ranges::equal(sizes_, caches_, {}, {}, &Cache::bytes);
  sizes_.clear();
  for (const Cache& cache : caches_) sizes_.push_back(cache.bytes);
  // A kernel that converts a whole cache must find numbers in its unused rows.
  if (device_.arrange(sizes_) || !is_as_before) {
    for (size_t i = 0; i < caches_.size(); ++i) enqueue_zeros(queue_(), span(i));
  }

  const auto continues = [&](const Batch& batch, size_t i) {
    const Cache& before = caches_[i - 1];
    return before.bytes == caches_[i].bytes && before.segments == caches_[i].segments &&
           before.live_bytes == caches_[i].live_bytes && span(i - 1).buffer == span(i).buffer &&
           span(i - 1).offset + before.bytes == span(i).offset &&
           batch.segments * before.live_bytes < most_batch_bytes;
  };
  batches_.clear();
  uint64_t staged = 0;
  for (size_t i = 0; i < caches_.size(); ++i) {
    if (i == 0 || !continues(batches_.back(), i)) batches_.push_back({i, i, 0, staged});
    ++batches_.back().end;
    batches_.back().segments += caches_[i].segments;
    staged += caches_[i].segments * caches_[i].live_bytes;
  }
  staging_.reserve(context_, queue_, staged);
}

template <class Command>
void HostCaches::enqueue_batch(const Batch& batch, Command command) const {
  const Cache& cache = caches_[batch.first];
  const DeviceSpan place = span(batch.first);
  const uint64_t pitch = cache.bytes / cache.segments;
  const std::array<size_t, 3> device_origin{place.offset % pitch, place.offset / pitch, 0};
  const std::array<size_t, 3> host_origin{};
  const std::array<size_t, 3> region{cache.live_bytes, batch.segments, 1};
  check_cl(command(queue_(), place.buffer, CL_FALSE, device_origin.data(), host_origin.data(),
                   region.data(), pitch, 0, cache.live_bytes, 0, staging_.data() + batch.staged_at,
                   0, nullptr, nullptr),
           "copy the rows of a cache");
}

template <class Visit>
void HostCaches::for_each_segment(const Batch& batch, const Visit& visit) const {
  std::byte* staged = staging_.data() + batch.staged_at;
  for (const Cache& cache : caches().subspan(batch.first, batch.end - batch.first)) {
    for (uint64_t at = 0; at < cache.bytes; at += cache.bytes / cache.segments) {
      visit(cache.memory + at, staged, cache.live_bytes);
      staged += cache.live_bytes;
    }
  }
}

void HostCaches::enqueue_writes() {
  arrange();
  for (const Batch& batch : batches_) {
    for_each_segment(batch, [](const std::byte* host, std::byte* staged, size_t bytes) {
      std::memcpy(staged, host, bytes);
    });
    enqueue_batch(batch, clEnqueueWriteBufferRect);
    check_cl(clFlush(queue_()), "copy the rows of a cache");
  }
}

void HostCaches::enqueue_reads() const {
  for (const Batch& batch : batches_) enqueue_batch(batch, clEnqueueReadBufferRect);
}

void HostCaches::store_reads() const {
  for (const Batch& batch : batches_) {
    for_each_segment(batch, [](std::byte* host, const std::byte* staged, size_t bytes) {
      std::memcpy(host, staged, bytes);
    });
  }
}

void HostCaches::release() {
  device_.release();
  staging_.release();
  batches_.clear();
}

}  // namespace embercl
