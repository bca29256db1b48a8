#include "base/os/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace embercl {

void copy_past_caches(std::byte* to, const std::byte* from, size_t bytes) {
  size_t done = 0;
#ifdef __SSE2__
  constexpr size_t run = sizeof(__m128i);
  done = std::min(bytes, -reinterpret_cast<uintptr_t>(to) % run);
  std::memcpy(to, from, done);
  for (; done + run <= bytes; done += run) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace embercl
