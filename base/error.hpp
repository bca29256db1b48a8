// The exception thrown inside the plugin. Each C boundary turns it into a status.
#pragma once

#include <stdexcept>
#include <string>

#include "base/text.hpp"

namespace embercl {

enum class ErrorKind {
  invalid_argument,  // A bad option, or an input that does not suit the model.
  invalid_model,     // The model breaks the rules of its format.
  unsupported,       // The model is valid, but needs something that the plugin lacks.
  file,              // A file cannot be read or written.
  device,            // No device, or the driver failed.
  cache_miss,        // `cache_mode=require` met a program that is not cached.
  out_of_memory,     // The host's memory cannot hold what is needed.
  cancelled,         // The caller stopped the run.
  internal,          // A fault in the plugin.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<const Args&...> pattern,
                       const Args&... arguments) {
  throw Error(kind, sprint(pattern, arguments...));
}

}  // namespace embercl
