// What the standard library's clocks do not tell.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace embercl {

// The processor time that this process has used, less that of the calling thread.
std::chrono::nanoseconds processor_time_of_other_threads();

// Seconds since 1970 in the local time zone, such as "2025-03-01 14:05". "?" if out of range.
std::string local_time_text(int64_t seconds);

}  // namespace embercl
