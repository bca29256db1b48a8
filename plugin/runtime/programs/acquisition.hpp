// One call of `ProgramLoader::get`: finds each kernel in memory or in the cache, or builds it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "plugin/runtime/programs/cache_reader.hpp"
#include "plugin/runtime/programs/pool_state.hpp"

namespace embercl {

class Acquisition {
 public:
  Acquisition(ProgramPool::State& pool, ProgramLoader::State& loader,
              std::span<const KernelSource> kernels);

  std::vector<cl::Program> run();
  bool would_compile_aside() const;

 private:
  struct Wanted {
    const KernelSource* source = nullptr;
    Digest code;
    std::shared_ptr<Program> program;
    std::string fault;  // What was wrong with its entries.
  };
  using Group = std::vector<Wanted*>;
  enum class Origin { memory, cache, source };

  Group missing();
  void take_from_memory();
  void take_from_cache();
  void load(const Digest& code, const Group& kernels);
  void build_missing();
  std::shared_ptr<Claim> claim_missing();
  SideCompiler* usable_side_compiler() const;
  std::string miss_reason(const Wanted& wanted) const;
  [[noreturn]] void fail_required();
  // Gives the program to the kernels, the loader and the pool, and queues its cache work.
  void adopt(const std::shared_ptr<Program>& program, const Group& kernels, Origin origin,
             CacheJob::Entries entries, std::shared_ptr<Claim> claim = nullptr);

  ProgramPool::State& pool_;
  ProgramLoader::State& loader_;
  Store& store_;
  const Log& log_;
  CacheMode mode_;
  CacheReader reader_;
  std::shared_ptr<Assembler> assembler_;
  std::vector<Wanted> wanted_;  // Each kernel once.
  std::vector<size_t> places_;  // For each kernel asked for, its index in `wanted_`.
};

}  // namespace embercl
