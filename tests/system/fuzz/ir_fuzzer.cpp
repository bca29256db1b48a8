#include "tests/system/fuzz/model_check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace embercl::fuzz;
  if (const auto graph = read_ir({data, size})) check_graph(*graph);
  return 0;
}
