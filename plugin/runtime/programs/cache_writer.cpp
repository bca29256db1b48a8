#include "plugin/runtime/programs/cache_writer.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/entries.hpp"

namespace embercl {
namespace {

bool holds_variants(const Binary& binary, const Variants& wanted) {
  return std::includes(binary.variants.begin(), binary.variants.end(), wanted.begin(),
                       wanted.end());
}

bool store_has_binary(const ProgramEntries& entries, const CacheJob& job) {
  if (job.entries == CacheJob::Entries::replace) return false;
  if (job.entries == CacheJob::Entries::sound) {
    return holds_variants(job.program->binary, job.variants);
  }
  const auto stored =
      decode_binary(entries.get(job.program->code, EntryKind::binary).bytes.value_or(""));
  return stored && holds_variants(*stored, job.variants);
}

void update_binary(const Driver& driver, const CacheJob& job, const Variants& launched) {
  Program& program = *job.program;
  Binary& binary = program.binary;
  if (!binary.bytes.empty() && holds_variants(binary, job.variants)) return;

  const Stopwatch stopwatch;
  const bool again = !binary.bytes.empty();
  cl::Program handle = program.handle;
  if (again) {
    // The handle would give the old bytes. A new one finds the compiled source, and all variants
    // that have been loaded or launched, in the driver's own cache.
    Driver::Built built = driver.build_source(binary.source, program.options);
    if (built.status != CL_SUCCESS) throw Error(ErrorKind::device, built.fault);
    handle = std::move(built.program);
  }
  binary.bytes = driver.take_binary(handle);
  binary.variants.insert(launched.begin(), launched.end());
  job.cache->log.debug("took the binary of {}{}: {} bytes in {}", program.label,
                       again ? " again, for a new size of launch" : "", binary.bytes.size(),
                       time_text(stopwatch));
}

void write_members(const ProgramEntries& entries, const CacheJob& job) {
  for (const BundleMember& member : job.members) {
    std::string fault;
    if (job.entries == CacheJob::Entries::sound ||
        (job.entries == CacheJob::Entries::unknown &&
         entries.bundle_of(member.code, fault) == job.program->code)) {
      entries.mark_used(member.code, EntryKind::member);
    } else {
      entries.put(member.code, EntryKind::member, member.name, job.program->code.hex());
    }
  }
}

std::string make_cubin(const Driver& driver, const Program& program, CubinLinker& linker,
                       const Log& log) {
  const Stopwatch linking;
  std::string cubin = linker.link(program.binary.bytes, program.options, log);
  log.debug("linked {}: {} bytes of PTX to {} of cubin in {}", program.label,
            program.binary.bytes.size(), cubin.size(), time_text(linking));
  // That OpenCL accepts a cubin is not documented, so see that this driver does.
  const Stopwatch loading;
  const Driver::Built trial = driver.load_binary(cubin, "", program.kernel);
  if (trial.status != CL_SUCCESS) fail(ErrorKind::device, "OpenCL rejects it: {}", trial.fault);
  log.debug("OpenCL accepted the cubin of {} in {}", program.label, time_text(loading));
  return cubin;
}

}  // namespace

void write_binary(const Driver& driver, const CacheJob& job, const Variants& launched) {
  Program& program = *job.program;
  const ProgramEntries entries(*job.cache->store, driver.identity());
  try {
    const std::lock_guard lock(program.binary_mutex);
    const bool only_cubin = program.binary.bytes.empty() && !program.cubin.empty();
    if (only_cubin || store_has_binary(entries, job)) {
      entries.mark_used(program.code, EntryKind::binary);
    } else {
      update_binary(driver, job, launched);
      if (job.entries == CacheJob::Entries::replace) entries.remove(program.code, EntryKind::cubin);
      entries.record_driver();
      if (!entries.put(program.code, EntryKind::binary, program.label,
                       encode_binary(program.binary))) {
        return;
      }
      job.cache->log.debug("stored the binary of {}", program.label);
    }
    write_members(entries, job);
  } catch (const std::exception& error) {
    job.cache->log.info("{} is not cached: {}", program.label, error.what());
  }
}

void write_cubin(const Driver& driver, const CacheJob& job, CubinLinker& linker) {
  Program& program = *job.program;
  const Log& log = job.cache->log;
  const ProgramEntries entries(*job.cache->store, driver.identity());
  try {
    const std::lock_guard lock(program.binary_mutex);
    std::unique_ptr<Claim> claim;
    if (program.cubin.empty()) {
      if (program.binary.bytes.empty()) return;
      claim = job.cache->store->new_claim();
      if (!claim->try_take(std::array{entries.key(program.code, EntryKind::cubin)})) {
        log.debug("another process is making the cubin of {}", program.label);
        return;
      }
    }
    if ((job.entries == CacheJob::Entries::sound && !program.cubin.empty()) ||
        (job.entries != CacheJob::Entries::replace &&
         entries.get(program.code, EntryKind::cubin).bytes)) {
      entries.mark_used(program.code, EntryKind::cubin);
      return;
    }
    if (program.cubin.empty()) program.cubin = make_cubin(driver, program, linker, log);
    if (entries.put(program.code, EntryKind::cubin, program.label, program.cubin)) {
      log.debug("stored the cubin of {}", program.label);
    }
  } catch (const std::exception& error) {
    log.info("{} is cached only as PTX, which loads slowly, because no cubin could be made: {}",
             program.label, error.what());
  }
}

}  // namespace embercl
