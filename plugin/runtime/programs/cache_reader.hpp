// Loads programs from a store, and says why when it cannot.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "kernel_selector/writer/kernel_source.hpp"
#include "plugin/runtime/programs/cache_writer.hpp"
#include "plugin/runtime/programs/entries.hpp"

namespace embercl {

// Serves one request for kernels. It offers the driver a binary that it has rejected only once.
class CacheReader {
 public:
  CacheReader(const Driver& driver, const CacheClient& cache)
      : driver_(driver), log_(cache.log), entries_(*cache.store, driver.identity()) {}

  std::optional<Digest> bundle_of(const Digest& kernel, std::string& fault) const {
    return entries_.bundle_of(kernel, fault);
  }
  bool contains(const Digest& program) const;

  struct Loaded {
    std::shared_ptr<Program> program;  // Null on a miss.
    std::string fault;                 // Set if an entry was unusable, even if another served.
  };
  // Tries machine code, then the driver's own binary. `kernel` is one that the program holds.
  // Several may be loaded at once.
  Loaded load(const Digest& program, const KernelSource& kernel, const std::string& label);

  // Throws DialectError if an earlier process found that this driver cannot build the kernel.
  void check_not_refused(const KernelSource& kernel, const Digest& code) const;

  // Why a kernel has no entry at all.
  std::string explain_absence(const Digest& code) const;

 private:
  bool try_entry(EntryKind kind, Program& program, std::string& fault);

  const Driver& driver_;
  const Log& log_;
  ProgramEntries entries_;
  std::mutex mutex_;
  std::set<Digest> rejected_;
};

}  // namespace embercl
