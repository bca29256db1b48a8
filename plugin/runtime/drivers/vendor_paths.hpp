// Ways to plan for less than a driver offers.
#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "kernel_selector/devices/device_facts.hpp"
#include "kernel_selector/writer/kernel_source.hpp"

namespace embercl {

// Part of cache keys, so a name never changes.
std::string_view dialect_name(Dialect dialect);

// A kernel in a vendor's dialect cannot be built here. Plan again without that dialect.
class DialectError : public Error {
 public:
  DialectError(Dialect dialect, const std::string& message)
      : Error(ErrorKind::device, message), dialect_(dialect) {}

  Dialect dialect() const { return dialect_; }

 private:
  Dialect dialect_;
};

// Keeps later plans from using the dialect. Returns whether they could until now.
bool turn_off_dialect(DeviceFacts& facts, Dialect dialect);

// Keeps later plans to portable OpenCL C.
void turn_off_vendor_paths(DeviceFacts& facts);

}  // namespace embercl
