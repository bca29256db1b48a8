#define FMT_HEADER_ONLY
#include "base/text.hpp"

#include <fmt/format.h>

namespace embercl {

std::string vsprint(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lowered;
}

}  // namespace embercl
