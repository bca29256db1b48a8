// Times as the log gives them.
#pragma once

#include <string>

#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace embercl {

inline std::string time_text(const Stopwatch& stopwatch) {
  return sprint("{:.2f} ms", stopwatch.seconds() * 1000);
}

}  // namespace embercl
