// Spreads independent builds over threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <system_error>
#include <thread>
#include <vector>

namespace embercl {

// Calls `task` for 0 to count - 1 on at most `threads` threads, the caller's among them. Once one
// throws no more begin, and the first exception by index is thrown on.
inline void run_in_parallel(size_t count, size_t threads, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> errors(count);
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  while (helpers.size() + 1 < std::min(count, threads)) {
    try {
      helpers.emplace_back(work);
    } catch (const std::system_error&) {
      break;  // Fewer threads do the same work.
    }
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace embercl
