#include "plugin/runtime/device/parallel_copier.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>

namespace embercl {
namespace {

constexpr size_t copied_piece_bytes = 256 << 10;
// A smaller copy is over before a thread has woken.
constexpr size_t least_shared_bytes = 4 * copied_piece_bytes;
constexpr unsigned most_copy_threads = 3;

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
  std::unique_lock lock(mutex_);
  to_ = to;
  from_ = from;
  untaken_ = unfinished_ = bytes;
  work_came_.notify_all();
  take_pieces(lock);
  work_done_.wait(lock, [&] { return unfinished_ == 0; });
}

void ParallelCopier::start_threads() {
  started_ = true;
  const auto serve = [this] {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      work_came_.wait(lock, [&] { return stopping_ || untaken_ > 0; });
      take_pieces(lock);
    }
  };
  try {
    const unsigned count = std::min(most_copy_threads, std::thread::hardware_concurrency() / 2);
    while (threads_.size() < count) threads_.emplace_back(serve);
  } catch (const std::system_error&) {
    // The caller's own thread copies whatever the others do not.
  }
}

void ParallelCopier::take_pieces(std::unique_lock<std::mutex>& lock) {
  while (untaken_ > 0) {
    const size_t bytes = std::min(untaken_, copied_piece_bytes);
    untaken_ -= bytes;
    std::byte* to = to_ + untaken_;
    const std::byte* from = from_ + untaken_;
    lock.unlock();
    std::memcpy(to, from, bytes);
    lock.lock();
    unfinished_ -= bytes;
    if (unfinished_ == 0) work_done_.notify_one();
  }
}

}  // namespace embercl
