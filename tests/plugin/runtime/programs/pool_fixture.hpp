// Drives a ProgramPool on the mock driver. Each new pool stands for a new process.
#pragma once

#include <cstdlib>

#include "plugin/runtime/programs/program_pool.hpp"
#include "tests/cache/scratch.hpp"
#include "tests/plugin/runtime/programs/mock_nvidia.hpp"

namespace embercl {

// They borrow the names.
inline std::vector<KernelLaunch> unlaunched(const std::vector<KernelSource>& kernels) {
  std::vector<KernelLaunch> launches;
  launches.reserve(kernels.size());
  for (const KernelSource& kernel : kernels) launches.push_back({kernel.name});
  return launches;
}

inline KernelSource small_kernel(const std::string& name) { return {name, "void " + name + "();"}; }

inline KernelSource large_kernel(const std::string& name) {
  KernelSource kernel = small_kernel(name);
  kernel.small = false;
  return kernel;
}

inline bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

class PoolTest : public ScratchTest {
 protected:
  using Kernels = std::vector<KernelSource>;
  struct Started {
    ProgramCounts counts;
    std::vector<std::string> texts;  // What each kernel's program was made from.
  };

  PoolTest() {
    new (&mock_nvidia) MockNvidia{};
    setenv("LD_LIBRARY_PATH", MOCK_NVVM_FOLDER, 1);
    setenv("MOCK_NVVM", "refuses", 1);
  }
  ~PoolTest() override { EXPECT_EQ(mock_nvidia.open_contexts, 0); }

  static ProgramPool new_pool() {
    return {[] { return cl::Context(reinterpret_cast<cl_context>(1)); },
            cl::Device(reinterpret_cast<cl_device_id>(1))};
  }
  ProgramLoader new_model(const ProgramPool& pool, const CacheSettings& settings) {
    return {pool, std::make_shared<Store>(settings, log()), log(LogLevel::info)};
  }

  // Loads a model and gives it its first run.
  Started start(const ProgramPool& pool, const CacheSettings& settings, const Kernels& kernels) {
    ProgramLoader model = new_model(pool, settings);
    Started started;
    for (const cl::Program& program : model.get(kernels)) {
      started.texts.push_back(mock_program_text(program()));
      EXPECT_TRUE(contains(started.texts.back(), kernels.at(started.texts.size() - 1).name));
    }
    model.begin_first_run(unlaunched(kernels)).done();
    started.counts = model.counts();
    return started;
  }
  Started start(const CacheSettings& settings, const Kernels& kernels) {
    return start(new_pool(), settings, kernels);
  }

  std::vector<fs::path> entries_of_kind(const std::string& kind) const {
    std::vector<fs::path> paths;
    for (const EntryInfo& entry : list_cache(dir)) {
      if (entry.label.kind == kind) paths.push_back(fs::path(dir) / (entry.key + ".embercl"));
    }
    return paths;
  }

  const KernelSource add = small_kernel("k_add");
  const KernelSource mul = small_kernel("k_mul");
  const KernelSource neg = small_kernel("k_neg");
  const KernelSource gemm = large_kernel("k_gemm");
};

}  // namespace embercl
