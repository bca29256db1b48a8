// The input is a model, and serves as its own external data.
#include "tests/fuzz/model_check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  embercl::fuzz::check_model({data, size}, {data, size});
  return 0;
}
