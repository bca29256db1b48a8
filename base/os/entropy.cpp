#include "base/os/entropy.hpp"

#include <atomic>
#include <random>

namespace embercl {

uint64_t new_entropy() {
  // The system is asked once, since a host may load thousands of partitions.
  static std::atomic<uint64_t> next = [] {
    std::random_device source;
    return std::uniform_int_distribution<uint64_t>()(source);
  }();
  return next += uint64_t{1} << 32;
}

}  // namespace embercl
