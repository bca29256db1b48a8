// Turns kernel sources into built programs: from memory, else from the cache, else from source.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cache/store.hpp"
#include "kernel_selector/writer/kernel_source.hpp"
#include "plugin/runtime/device/opencl.hpp"
#include "plugin/runtime/drivers/vendor_paths.hpp"

namespace embercl {

class Driver;

// Each program that a model uses counts once, however many of its plans use it.
struct ProgramCounts {
  int64_t programs = 0;       // hits + shared + source_builds
  int64_t hits = 0;           // Loaded from the cache.
  int64_t shared = 0;         // Already in memory, from another model.
  int64_t source_builds = 0;  // Built from source.
  int64_t misses = 0;         // Built from source although the cache was on.
  double seconds = 0;         // Spent loading, building and waiting for other processes.
};

// The programs of one context. Work for the cache runs on a thread of its own, and is finished
// at the latest by `flush`, by the destructor of its ProgramLoader, or when the process exits.
class ProgramPool {
 public:
  struct State;

  // `context` is asked when a program first needs one.
  ProgramPool(std::function<cl::Context()> context, const cl::Device& device);

  const Driver& driver() const;

  // Returns when all that has been built is on disk, whether or not it has run.
  void flush() const;

 private:
  friend class ProgramLoader;
  std::shared_ptr<State> state_;
};

// Holds back work for the cache while a plan has its first run. Dropping it without `done` says
// that the run failed.
class CacheHold {
 public:
  CacheHold();
  CacheHold(CacheHold&&) noexcept;
  CacheHold& operator=(CacheHold&&) noexcept;
  ~CacheHold();

  // The plan's launches are complete and the first result is out. For a weight plan, that is the
  // model's first result. Does nothing on an empty CacheHold, or a second time.
  void done();

 private:
  friend class ProgramLoader;
  struct State;
  std::unique_ptr<State> state_;
};

struct KernelLaunch {
  std::string_view kernel;
  size_t groups = 0;  // 0 for a kernel that is built now and launched another time.
  size_t group_size = 0;
};

// Told, from any thread, that `done` of the `total` source builds of one call are finished.
using BuildProgress = std::function<void(size_t done, size_t total)>;

// Gets one model's programs, through a pool and the model's own cache. All methods suit any thread.
class ProgramLoader {
 public:
  struct State;

  // `store` is never null. It may be one with no directory.
  ProgramLoader(const ProgramPool& pool, std::shared_ptr<Store> store, Log log,
                BuildProgress progress = {});
  ProgramLoader(const ProgramLoader&) = delete;
  ProgramLoader& operator=(const ProgramLoader&) = delete;
  ~ProgramLoader();  // Waits for this model's cache work, so that none outlives its log.

  // Element i is a built program that holds `kernels[i]`. Kernels may repeat. The small ones that
  // one call must build share a program, so pass together all that are known.
  // Throws DialectError, or an Error of kind `cache_miss` or `device`.
  std::vector<cl::Program> get(std::span<const KernelSource> kernels);

  // Whether `get` would have other processes compile, which need not wait for the context.
  bool would_compile_aside(std::span<const KernelSource> kernels) const;

  // Call before launches of which one is new, and after `get` for their kernels.
  [[nodiscard]] CacheHold begin_first_run(std::span<const KernelLaunch> launches);

  ProgramCounts counts() const;

 private:
  std::shared_ptr<ProgramPool::State> pool_;
  std::shared_ptr<State> state_;
};

}  // namespace embercl
