#include "tools/command/driver_caches.hpp"

#include <array>

#include "base/os/environment.hpp"

namespace embercl::command {

void redirect_driver_caches(const std::string& folder) {
  // Turning these caches off instead would not show a fresh machine: NVIDIA's driver then takes
  // several times as long to create a context.
  constexpr std::array variables{
      "CUDA_CACHE_PATH",        // NVIDIA
      "POCL_CACHE_DIR",         // PoCL
      "NEO_CACHE_DIR",          // Intel's GPU driver
      "cl_cache_dir",           // Its older releases
      "MESA_SHADER_CACHE_DIR",  // Mesa
      "AMD_COMGR_CACHE_DIR",    // ROCm
  };
  for (const char* variable : variables) set_environment_variable(variable, folder);
}

}  // namespace embercl::command
