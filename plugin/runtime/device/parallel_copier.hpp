// Copies large blocks of host memory on several threads. One core stages a batch of images more
// slowly than a GPU runs the network on it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

namespace embercl {

class ParallelCopier {
 public:
  ParallelCopier() = default;
  ParallelCopier(const ParallelCopier&) = delete;
  ParallelCopier& operator=(const ParallelCopier&) = delete;
  ~ParallelCopier();

  // As memcpy, from one thread at a time. The first large copy starts the threads.
  void copy(std::byte* to, const std::byte* from, size_t bytes);

 private:
  void start_threads();
  void serve();
  // Copies pieces until none is left to take. Returns whether there was any.
  bool take_pieces();

  std::mutex mutex_;
  std::condition_variable work_came_;
  // These three change only while no piece is unfinished.
  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  size_t bytes_ = 0;
  std::atomic<size_t> untaken_ = 0;  // In pieces, as is the next.
  std::atomic<size_t> unfinished_ = 0;
  bool started_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace embercl
