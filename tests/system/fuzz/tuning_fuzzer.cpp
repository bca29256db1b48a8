// Any bytes must give a tuning table, or be refused with an Error.
#include "base/error.hpp"
#include "plugin/runtime/execution/tuning_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    embercl::parse_tuning({reinterpret_cast<const char*>(data), size}, "D");
  } catch (const embercl::Error&) {
    return 0;
  }
  return 0;
}
