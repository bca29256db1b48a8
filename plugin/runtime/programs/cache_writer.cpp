#include "plugin/runtime/programs/cache_writer.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/entries.hpp"

namespace embercl {
namespace {

bool holds_forms(const Binary& binary, const LaunchForms& wanted) {
  return std::includes(binary.forms.begin(), binary.forms.end(), wanted.begin(), wanted.end());
}

bool store_has_binary(const ProgramEntries& entries, const CacheJob& job) {
  if (job.entries == CacheJob::Entries::replace) return false;
  if (job.entries == CacheJob::Entries::sound) {
    return holds_forms(job.program->binary, job.forms);
  }
  const auto stored =
      decode_binary(entries.get(job.program->code, EntryKind::binary).bytes.value_or(""));
  return stored && holds_forms(*stored, job.forms);
}

void update_binary(const Driver& driver, const CacheJob& job, const LaunchForms& launched) {
  Program& program = *job.program;
  Binary& binary = program.binary;
  if (!binary.bytes.empty() && holds_forms(binary, job.forms)) return;

  const Stopwatch stopwatch;
  const bool again = !binary.bytes.empty();
  cl::Program handle = program.handle;
  if (again) {
    // The handle would give the old bytes. A new one finds the compiled source, and all forms
    // that have been loaded or launched, in the driver's own cache.
    Driver::Built built = driver.build_source(binary.source, program.options);
    if (built.status != CL_SUCCESS) throw Error(ErrorKind::device, built.fault);
    handle = std::move(built.program);
  }
  binary.bytes = driver.take_binary(handle);
  binary.forms.insert(launched.begin(), launched.end());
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

std::string make_machine_code(const Driver& driver, const Program& program, Assembler& assembler,
                              const Log& log) {
  const Stopwatch linking;
  std::string code = assembler.assemble(program.binary.bytes, program.options, log);
  log.debug("linked {}: {} bytes of {} to {} of {} in {}", program.label,
            program.binary.bytes.size(), driver.traits().binary_name, code.size(),
            machine_code_name, time_text(linking));
  // That OpenCL accepts machine code is not documented, so see that this driver does.
  const Stopwatch loading;
  const Driver::Built trial = driver.load_binary(code, "", program.kernel);
  if (trial.status != CL_SUCCESS) fail(ErrorKind::device, "OpenCL rejects it: {}", trial.fault);
  log.debug("OpenCL accepted the {} of {} in {}", machine_code_name, program.label,
            time_text(loading));
  return code;
}

}  // namespace

void write_binary(const Driver& driver, const CacheJob& job, const LaunchForms& launched) {
  Program& program = *job.program;
  const ProgramEntries entries(*job.cache->store, driver.identity());
  try {
    const std::lock_guard lock(program.binary_mutex);
    const bool only_machine_code = program.binary.bytes.empty() && !program.machine_code.empty();
    if (only_machine_code || store_has_binary(entries, job)) {
      entries.mark_used(program.code, EntryKind::binary);
    } else {
      update_binary(driver, job, launched);
      if (job.entries == CacheJob::Entries::replace) {
        entries.remove(program.code, EntryKind::machine_code);
      }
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

void write_machine_code(const Driver& driver, const CacheJob& job, Assembler& assembler) {
  Program& program = *job.program;
  const Log& log = job.cache->log;
  const ProgramEntries entries(*job.cache->store, driver.identity());
  try {
    const std::lock_guard lock(program.binary_mutex);
    std::unique_ptr<Claim> claim;
    if (program.machine_code.empty()) {
      if (program.binary.bytes.empty()) return;
      claim = job.cache->store->new_claim();
      if (!claim->try_take(std::array{entries.key(program.code, EntryKind::machine_code)})) {
        log.debug("another process is making the {} of {}", machine_code_name, program.label);
        return;
      }
    }
    if ((job.entries == CacheJob::Entries::sound && !program.machine_code.empty()) ||
        (job.entries != CacheJob::Entries::replace &&
         entries.get(program.code, EntryKind::machine_code).bytes)) {
      entries.mark_used(program.code, EntryKind::machine_code);
      return;
    }
    if (program.machine_code.empty()) {
      program.machine_code = make_machine_code(driver, program, assembler, log);
    }
    if (entries.put(program.code, EntryKind::machine_code, program.label, program.machine_code)) {
      log.debug("stored the {} of {}", machine_code_name, program.label);
    }
  } catch (const std::exception& error) {
    log.info("{} is cached only as {}, which loads slowly, because no {} could be made: {}",
             program.label, driver.traits().binary_name, machine_code_name, error.what());
  }
}

}  // namespace embercl
