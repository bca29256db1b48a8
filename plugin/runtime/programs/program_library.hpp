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
#include "plugin/compiler/plan.hpp"
#include "plugin/runtime/opencl.hpp"

namespace embercl {

class Driver;
struct LibraryState;
struct ModelState;
struct RunState;

// A kernel in a vendor's dialect cannot be built here. Plan again without that dialect.
class DialectError : public Error {
 public:
  explicit DialectError(const std::string& message) : Error(ErrorKind::device, message) {}
};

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
// at the latest by `flush`, by the destructor of its ModelPrograms, or when the process exits.
class ProgramLibrary {
 public:
  ProgramLibrary(const cl::Context& context, const cl::Device& device);

  const Driver& driver() const;

  // Returns when all that has been built is on disk, whether or not it has run.
  void flush() const;

 private:
  friend class ModelPrograms;
  std::shared_ptr<LibraryState> state_;
};

// Holds back work for the cache while a plan has its first run. Dropping it without `done` says
// that the run failed.
class FirstRun {
 public:
  FirstRun();
  FirstRun(FirstRun&&) noexcept;
  FirstRun& operator=(FirstRun&&) noexcept;
  ~FirstRun();

  // The plan's launches are complete and the first result is out. For a weight plan, that is the
  // model's first result. Does nothing on an empty FirstRun, or a second time.
  void done();

 private:
  friend class ModelPrograms;
  std::unique_ptr<RunState> state_;
};

// Told, from any thread, that `done` of the `total` source builds of one call are finished.
using BuildProgress = std::function<void(size_t done, size_t total)>;

// One model's use of a library. All methods suit any thread.
class ModelPrograms {
 public:
  // `store` is never null. It may be one with no directory.
  ModelPrograms(const ProgramLibrary& library, std::shared_ptr<Store> store, Log log,
                BuildProgress progress = {});
  ModelPrograms(const ModelPrograms&) = delete;
  ModelPrograms& operator=(const ModelPrograms&) = delete;
  ~ModelPrograms();  // Waits for this model's cache work, so that none outlives its log.

  // Element i is a built program that holds `kernels[i]`. Kernels may repeat. The small ones that
  // one call must build share a program, so pass together all that are known.
  // Throws DialectError, or an Error of kind `cache_miss` or `device`.
  std::vector<cl::Program> get(std::span<const KernelSource> kernels);

  // Call before a plan's first launch, and after `get` for its kernels. Keeps nothing of `plan`.
  [[nodiscard]] FirstRun begin_first_run(const Plan& plan);

  ProgramCounts counts() const;

 private:
  std::shared_ptr<LibraryState> library_;
  std::shared_ptr<ModelState> state_;
};

}  // namespace embercl
