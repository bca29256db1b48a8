// A built program, with what the cache needs to know of it.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "base/digest.hpp"
#include "plugin/runtime/device/opencl.hpp"

namespace embercl {

// Each is a `DriverTraits::launch_form`.
using LaunchForms = std::set<std::string>;

// What `CL_PROGRAM_BINARIES` gave. The last two are set only where the driver compiles at launch.
struct Binary {
  std::string bytes;
  LaunchForms forms;   // Those that it holds.
  std::string source;  // To take another binary with more of them.
};

struct Program {
  Digest code;         // See `code_digest`.
  std::string label;   // For people: the names of its kernels.
  std::string kernel;  // The name of one of them.
  std::string options;
  cl::Program handle;
  bool from_source = false;

  // These are kept so that the program can reach another model's cache. Either may be empty.
  std::mutex binary_mutex;
  Binary binary;
  std::string machine_code;  // What an Assembler made of the binary.

  LaunchForms launched;  // By any model, to their end. Guarded by the Publisher's lock.
};

}  // namespace embercl
