// For a driver whose binary is intermediate code, which it would assemble at each load.
#pragma once

#include <string>
#include <string_view>

#include "base/log.hpp"

namespace embercl {

// What cache keys and messages call an assembler's output, after the first driver that had one.
// Part of the stored format, so it never changes.
inline constexpr std::string_view machine_code_name = "cubin";

// Makes machine code that the driver loads as a binary. It may hold costly resources from its
// first use, so keep one for a batch of programs and no longer.
class Assembler {
 public:
  virtual ~Assembler() = default;

  // Gets those resources ahead of the first use, which tells of any failure.
  virtual void warm_up(const Log& log) = 0;

  // `options` are the program's build options. Suits any thread. Throws if it fails.
  virtual std::string assemble(const std::string& binary, const std::string& options,
                               const Log& log) = 0;
};

}  // namespace embercl
