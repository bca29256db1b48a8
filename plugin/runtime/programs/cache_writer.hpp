// Brings one program's entries in one store up to date.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cache/claim.hpp"
#include "cache/store.hpp"
#include "plugin/runtime/drivers/assembler.hpp"
#include "plugin/runtime/drivers/driver.hpp"
#include "plugin/runtime/programs/program.hpp"

namespace embercl {

// A model as the cache sees it: its store and its log. Its address also stands for the model.
struct CacheClient {
  std::shared_ptr<Store> store;
  Log log;
};

struct BundleMember {
  Digest code;
  std::string name;
};

struct CacheJob {
  enum class Entries {
    unknown,  // The program came from memory.
    sound,    // It was loaded from this store, members and all.
    replace,  // What the store has, if anything, is not wanted.
  };

  std::shared_ptr<const CacheClient> cache;
  std::shared_ptr<Program> program;
  Entries entries = Entries::unknown;
  std::vector<BundleMember> members;  // The model's kernels in it, if it is a bundle.
  LaunchForms forms;                  // Those that the stored binary must hold.
  std::shared_ptr<Claim> claim;       // Other processes wait while this lives.
  // That of its build, which takes long to close, and so should outlast the first run.
  std::shared_ptr<Assembler> assembler;
};

// Neither throws: a failure costs only the next start's time.

// Stores the driver's binary and the member entries, or marks them as used. `launched` are the
// forms that this process has run to their end.
void write_binary(const Driver& driver, const CacheJob& job, const LaunchForms& launched);

// Likewise for the machine code that the driver's assembler makes of the binary.
void write_machine_code(const Driver& driver, const CacheJob& job, Assembler& assembler);

}  // namespace embercl
