// The input is an .xml file, a zero byte, and the .bin file.
#include <algorithm>

#include "tests/fuzz/model_check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const uint8_t* end = data + size;
  const uint8_t* zero = std::find(data, end, 0);
  embercl::fuzz::check_model({data, zero}, {zero == end ? end : zero + 1, end});
  return 0;
}
