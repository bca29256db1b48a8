#include "plugin/runtime/programs/acquisition.hpp"

#include <algorithm>
#include <functional>

#include "base/scope_exit.hpp"
#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/run_in_parallel.hpp"
#include "plugin/runtime/programs/source_build.hpp"

namespace embercl {

Acquisition::Acquisition(ProgramPool::State& pool, ProgramLoader::State& loader,
                         std::span<const KernelSource> kernels)
    : pool_(pool),
      loader_(loader),
      store_(*loader.cache->store),
      log_(loader.cache->log),
      mode_(store_.settings().mode),
      reader_(pool.driver, *loader.cache) {
  std::map<Digest, size_t> places;
  for (const KernelSource& kernel : kernels) {
    const Digest code = code_digest(kernel.text, kernel.options, kernel.dialect);
    const auto [place, is_new] = places.try_emplace(code, wanted_.size());
    if (is_new) wanted_.push_back({&kernel, code});
    places_.push_back(place->second);
  }
}

std::vector<cl::Program> Acquisition::run() {
  take_from_memory();
  take_from_cache();
  if (!missing().empty() && mode_ == CacheMode::require) {
    pool_.publisher.flush();  // Another model here may have built them a moment ago.
    take_from_cache();
    if (!missing().empty()) fail_required();
  }
  if (!missing().empty()) build_missing();

  std::vector<cl::Program> programs;
  programs.reserve(places_.size());
  for (const size_t place : places_) programs.push_back(wanted_[place].program->handle);
  return programs;
}

bool Acquisition::would_compile_aside() const {
  const auto is_large_miss = [&](const Wanted& wanted) {
    return !wanted.source->small && !reader_.contains(wanted.code);
  };
  return pool_.driver.side_compiler() != nullptr && std::ranges::any_of(wanted_, is_large_miss) &&
         usable_side_compiler() != nullptr;
}

Acquisition::Group Acquisition::missing() {
  Group group;
  for (Wanted& wanted : wanted_) {
    if (!wanted.program) group.push_back(&wanted);
  }
  return group;
}

void Acquisition::take_from_memory() {
  {
    const std::lock_guard lock(loader_.mutex);
    for (Wanted* wanted : missing()) {
      const auto known = loader_.by_code.find(wanted->code);
      if (known != loader_.by_code.end()) wanted->program = known->second;
    }
  }
  // This mode promises that the cache has them, whatever else this process has done.
  if (mode_ == CacheMode::require) return;

  const bool refresh = mode_ == CacheMode::refresh;
  std::map<std::shared_ptr<Program>, Group> groups;
  for (Wanted* wanted : missing()) {
    const std::shared_ptr<Program> program = pool_.find(wanted->code);
    if (program && (program->from_source || !refresh)) groups[program].push_back(wanted);
  }
  for (const auto& [program, group] : groups) {
    log_.info("already in memory: {}", program->label);
    adopt(program, group, Origin::memory,
          refresh ? CacheJob::Entries::replace : CacheJob::Entries::unknown);
  }
}

void Acquisition::take_from_cache() {
  if (!store_.enabled() || mode_ == CacheMode::refresh) return;
  std::map<Digest, Group> holders;
  for (Wanted* wanted : missing()) {
    const auto bundle =
        wanted->source->small ? reader_.bundle_of(wanted->code, wanted->fault) : std::nullopt;
    holders[bundle.value_or(wanted->code)].push_back(wanted);
  }
  const std::vector<std::pair<Digest, Group>> loads(holders.begin(), holders.end());
  run_in_parallel(loads.size(), pool_.driver.traits().load_threads,
                  [&](size_t i) { load(loads[i].first, loads[i].second); });

  for (Wanted* wanted : missing()) {
    // Its bundle may be gone, and the kernel built again by itself.
    if (!holders.contains(wanted->code)) load(wanted->code, {wanted});
    if (!wanted->program) reader_.check_not_refused(*wanted->source, wanted->code);
  }
}

void Acquisition::load(const Digest& code, const Group& kernels) {
  // What is in memory under a kernel's code may be a bundle, which this store may lack.
  if (const auto program = pool_.find(code); program && program->code == code) {
    if (!reader_.contains(code)) return;
    log_.info("already in memory: {}", program->label);
    adopt(program, kernels, Origin::memory, CacheJob::Entries::unknown);
    return;
  }
  const KernelSource& first = *kernels.front()->source;
  const auto [program, fault] =
      reader_.load(code, first, program_label(first.name, kernels.size()));
  if (program) {
    adopt(program, kernels, Origin::cache,
          fault.empty() ? CacheJob::Entries::sound : CacheJob::Entries::replace);
  } else if (!fault.empty()) {
    for (Wanted* wanted : kernels) wanted->fault = fault;
  }
}

std::shared_ptr<Claim> Acquisition::claim_missing() {
  if (!store_.writable() || mode_ == CacheMode::refresh) return nullptr;
  const auto missing_keys = [&] {
    take_from_cache();
    std::vector<Digest> keys;
    for (const Wanted* wanted : missing()) {
      keys.push_back(program_key(wanted->code, pool_.driver.identity(), EntryKind::binary));
    }
    return keys;
  };
  std::shared_ptr<Claim> claim = store_.new_claim();
  const Stopwatch stopwatch;
  if (pool_.publisher.holds_up_others()) {
    // Waiting now could be waiting for a process that waits for this one.
    claim->try_take(missing_keys());
  } else if (claim->take_or_wait(missing_keys)) {
    log_.info("waited {} for another process to build; {} kernels are left to build here",
              time_text(stopwatch), missing().size());
  }
  return claim;
}

// Without a cache to fill, the driver's own is what quickens the next start, and only the driver's
// builds fill that.
SideCompiler* Acquisition::usable_side_compiler() const {
  SideCompiler* compiler = pool_.driver.side_compiler();
  const bool is_usable = compiler != nullptr && !compiler->is_ruled_out() &&
                         pool_.driver.build_threads() > 1 && store_.writable();
  return is_usable ? compiler : nullptr;
}

void Acquisition::build_missing() {
  const std::lock_guard build_lock(pool_.build_mutex);
  take_from_memory();
  const std::shared_ptr<Claim> claim = claim_missing();
  const Group kernels = missing();
  std::vector<const KernelSource*> sources;
  for (const Wanted* wanted : kernels) sources.push_back(wanted->source);
  if (sources.empty()) return;
  const Driver& driver = pool_.driver;
  BuildAids aids{usable_side_compiler()};
  // Most threads are for the large kernels.
  const size_t bundle_parts =
      aids.compiler != nullptr ? (driver.build_threads() + 3) / 4 : driver.traits().bundle_parts;
  const std::vector<std::vector<size_t>> programs = group_into_programs(sources, bundle_parts);
  if (programs.size() == 1) aids.compiler = nullptr;

  pool_.publisher.pause();
  const ScopeExit resume([&] {
    if (claim) claim->set_idle(true);  // Until the first run begins.
    pool_.publisher.resume();
  });

  // Starting an assembler takes about as long as it saves one program, unless they overlap.
  const bool assembles = programs.size() > 2 || aids.compiler != nullptr;
  if (assembles && driver.has_assembler() && driver.build_threads() > 1)
    assembler_ = driver.traits().new_assembler(driver.device());
  aids.assembler = assembler_.get();
  std::vector<std::function<void()>> tasks;
  if (aids.compiler != nullptr)
    tasks.emplace_back([&] { aids.compiler->agrees_with_driver(log_); });
  if (aids.assembler != nullptr) tasks.emplace_back([&] { aids.assembler->warm_up(log_); });
  const size_t threads = tasks.size() + driver.build_threads();

  std::mutex progress_mutex;
  size_t done = 0;
  if (loader_.progress) loader_.progress(0, programs.size());
  const auto build = [&](const std::vector<size_t>& members) {
    Group group;
    std::vector<const KernelSource*> group_sources;
    for (const size_t index : members) {
      group.push_back(kernels[index]);
      group_sources.push_back(sources[index]);
    }
    if (store_.enabled() && log_.enabled(LogLevel::info)) {
      log_.info("cache miss: {}: {}", program_label(group_sources[0]->name, group.size()),
                miss_reason(*group[0]));
    }
    adopt(build_program(driver, *loader_.cache, group_sources, aids), group, Origin::source,
          CacheJob::Entries::replace, claim);
    const std::lock_guard lock(progress_mutex);
    if (loader_.progress) loader_.progress(++done, programs.size());
  };
  for (const std::vector<size_t>& members : programs) tasks.emplace_back([&] { build(members); });
  run_in_parallel(tasks.size(), threads, [&](size_t i) { tasks[i](); });
}

std::string Acquisition::miss_reason(const Wanted& wanted) const {
  if (mode_ == CacheMode::refresh) return "cache_mode is refresh";
  return wanted.fault.empty() ? reader_.explain_absence(wanted.code) : wanted.fault;
}

void Acquisition::fail_required() {
  if (!store_.enabled()) {
    fail(ErrorKind::cache_miss, "cache_mode is require, but no cache_dir is set");
  }
  const Group kernels = missing();
  fail(ErrorKind::cache_miss,
       "cache_mode is require, but the cache lacks {}: {}. Fill it with `embercl warm`, for this "
       "model, shape, precision, device and driver",
       program_label(kernels[0]->source->name, kernels.size()), miss_reason(*kernels[0]));
}

void Acquisition::adopt(const std::shared_ptr<Program>& program, const Group& kernels,
                        Origin origin, CacheJob::Entries entries, std::shared_ptr<Claim> claim) {
  CacheJob job{loader_.cache, program, entries, {}, {}, std::move(claim), assembler_};
  pool_.remember(program->code, program);
  for (Wanted* wanted : kernels) {
    wanted->program = program;
    pool_.remember(wanted->code, program);
    if (wanted->code != program->code) job.members.push_back({wanted->code, wanted->source->name});
  }
  pool_.publisher.add(std::move(job));

  const std::lock_guard lock(loader_.mutex);
  for (const Wanted* wanted : kernels) {
    loader_.by_code[wanted->code] = program;
    loader_.by_name[wanted->source->name] = program;
  }
  if (!loader_.counted.insert(program->code).second) return;
  ProgramCounts& counts = loader_.counts;
  ++counts.programs;
  counts.shared += origin == Origin::memory;
  counts.hits += origin == Origin::cache;
  counts.source_builds += origin == Origin::source;
  counts.misses += origin == Origin::source && store_.enabled();
}

}  // namespace embercl
