// Stands in for the compiler of NVIDIA's driver, inside embercl-ptx. MOCK_NVVM says whether it
// "agrees" with mock_nvidia.cpp, "differs" or "refuses". Words in a source can make it fail.
#include <cstdlib>
#include <string>

#include "tests/plugin/runtime/programs/mock_nvidia.hpp"

extern "C" int NvCliCompileProgram(const char** texts, unsigned /*count*/, const size_t* lengths,
                                   const char* options, char** /*messages*/, char** ptx) {
  const char* given = std::getenv("MOCK_NVVM");
  const std::string_view manner = given != nullptr ? given : "refuses";
  const std::string source(texts[0], lengths[0]);
  if (manner == "refuses" || source.find("#error") != std::string::npos) return 1;
  if (source.find("crash") != std::string::npos) std::_Exit(1);
  const bool is_for_device = std::string_view(options).starts_with("-cl-nv-arch sm_90 ");
  static std::string result;
  result = std::string(mock_ptx_header) + source + (manner == "agrees" && is_for_device ? "" : "?");
  *ptx = result.data();
  return 0;
}
