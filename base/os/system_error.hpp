// The failure of a call to the operating system.
#pragma once

#include <string>
#include <system_error>

#include "base/error.hpp"

namespace embercl {

// A file error whose message is the cause alone, such as "Permission denied".
class SystemError : public Error {
 public:
  explicit SystemError(std::error_code code) : Error(ErrorKind::file, code.message()) {}
  explicit SystemError(std::errc code) : SystemError(std::make_error_code(code)) {}
};

// Why this thread's last call to the system failed. Only base/os makes such calls.
std::error_code last_system_error();

[[noreturn]] inline void fail_system() { throw SystemError(last_system_error()); }

}  // namespace embercl
