// Any bytes must be refused with an Error, or give an array that can be written and read again.
#include <cstdlib>

#include "base/error.hpp"
#include "tools/command/npy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace embercl::command;
  Array array;
  try {
    array = parse_npy({data, data + size});
  } catch (const embercl::Error&) {
    return 0;
  }
  const Array again = parse_npy(npy_header(array.type, array.shape) + array.bytes);
  if (again.type != array.type || again.shape != array.shape || again.bytes != array.bytes) {
    std::abort();
  }
  return 0;
}
