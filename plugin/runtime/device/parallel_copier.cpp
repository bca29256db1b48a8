#include "plugin/runtime/device/parallel_copier.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>

#include "base/os/streaming_copy.hpp"
#include "base/stopwatch.hpp"

namespace embercl {
namespace {

constexpr size_t copied_piece_bytes = 128 << 10;
// A smaller copy is over before a thread has woken.
constexpr size_t least_shared_bytes = 1 << 20;
constexpr unsigned most_copy_threads = 7;
// Copies come in trains, and waking a thread takes as long as its share of one.
constexpr double seconds_awake = 150e-6;

}  // namespace

ParallelCopier::~ParallelCopier() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_came_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ParallelCopier::copy(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes < least_shared_bytes) {
    std::memcpy(to, from, bytes);
    return;
  }
  if (!started_) start_threads();
  to_ = to;
  from_ = from;
  bytes_ = bytes;
  const size_t pieces = (bytes - 1) / copied_piece_bytes + 1;
  unfinished_ = pieces;
  {
    const std::lock_guard lock(mutex_);
    untaken_ = pieces;
  }
  work_came_.notify_all();
  take_pieces();
  while (unfinished_ > 0) std::this_thread::yield();
}

void ParallelCopier::start_threads() {
  started_ = true;
  try {
    const unsigned count = std::min(most_copy_threads, std::thread::hardware_concurrency() / 2);
    while (threads_.size() < count) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // The caller's own thread copies whatever the others do not.
  }
}

void ParallelCopier::serve() {
  while (true) {
    for (Stopwatch idle; idle.seconds() < seconds_awake; std::this_thread::yield()) {
      if (take_pieces()) idle = {};
    }
    std::unique_lock lock(mutex_);
    work_came_.wait(lock, [&] { return stopping_ || untaken_ > 0; });
    if (stopping_) return;
  }
}

bool ParallelCopier::take_pieces() {
  bool took_any = false;
  for (size_t left = untaken_; left > 0;) {
    if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
    const size_t start = (left - 1) * copied_piece_bytes;
    const size_t count = std::min(copied_piece_bytes, bytes_ - start);
    copy_past_caches(to_ + start, from_ + start, count);
    --unfinished_;
    took_any = true;
    left = untaken_;
  }
  return took_any;
}

}  // namespace embercl
