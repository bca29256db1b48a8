// Elapsed wall time.
#pragma once

#include <chrono>
#include <string>

#include "base/text.hpp"

namespace embercl {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // Returns `seconds`, and starts again.
  double lap() {
    const double elapsed = seconds();
    start_ = Clock::now();
    return elapsed;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// The time so far, as the log gives it.
inline std::string time_text(const Stopwatch& stopwatch) {
  return sprint("{:.2f} ms", stopwatch.seconds() * 1000);
}

}  // namespace embercl
