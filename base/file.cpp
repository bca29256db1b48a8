#include "base/file.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"

namespace embercl {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string expand_home(std::string_view path) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || (path != "~" && !path.starts_with("~/"))) return std::string(path);
  return sprint("{}{}", home, path.substr(1));
}

}  // namespace embercl
