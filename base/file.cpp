#include "base/file.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"

namespace embercl {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string expand_home(std::string_view path) {
  if (path != "~" && !path.starts_with("~/")) return std::string(path);
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    fail(ErrorKind::invalid_argument,
         R"("{}" starts with "~", but HOME is not set. Set it, or give the whole path)", path);
  }
  return sprint("{}{}", home, path.substr(1));
}

}  // namespace embercl
