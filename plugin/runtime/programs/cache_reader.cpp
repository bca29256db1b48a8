#include "plugin/runtime/programs/cache_reader.hpp"

#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/program_pool.hpp"

namespace embercl {

bool CacheReader::contains(const Digest& program) const {
  return (driver_.has_assembler() && entries_.get(program, EntryKind::machine_code).bytes) ||
         entries_.get(program, EntryKind::binary).bytes;
}

bool CacheReader::try_entry(EntryKind kind, Program& program, std::string& fault) {
  const Digest key = entries_.key(program.code, kind);
  if (const std::lock_guard lock(mutex_); rejected_.contains(key)) return false;
  const Stopwatch stopwatch;
  Lookup lookup = entries_.get(program.code, kind);
  if (!lookup.fault.empty()) fault = lookup.fault;
  if (!lookup.bytes) return false;

  const bool is_machine_code = kind == EntryKind::machine_code;
  Binary binary = is_machine_code ? Binary{std::move(*lookup.bytes)}
                                  : decode_binary(*lookup.bytes).value_or(Binary{});
  // Machine code has been through the compiler, so the options have nothing left to shape.
  Driver::Built built =
      driver_.load_binary(binary.bytes, is_machine_code ? "" : program.options, program.kernel);
  const std::string_view what = is_machine_code ? machine_code_name : driver_.traits().binary_name;
  if (built.status != CL_SUCCESS) {
    fault = sprint("the driver rejects the cached {}: {}", what, built.fault);
    entries_.remove(program.code, kind);
    const std::lock_guard lock(mutex_);
    rejected_.insert(key);
    return false;
  }
  log_.info("cache hit: {} ({}, {} bytes, {})", program.label, what, binary.bytes.size(),
            time_text(stopwatch));
  program.handle = std::move(built.program);
  if (is_machine_code) {
    program.machine_code = std::move(binary.bytes);
  } else {
    program.binary = std::move(binary);
  }
  return true;
}

CacheReader::Loaded CacheReader::load(const Digest& program, const KernelSource& kernel,
                                      const std::string& label) {
  Loaded loaded{std::make_shared<Program>()};
  loaded.program->code = program;
  loaded.program->label = label;
  loaded.program->kernel = kernel.name;
  loaded.program->options = kernel.options;
  if (driver_.has_assembler() &&
      try_entry(EntryKind::machine_code, *loaded.program, loaded.fault)) {
    return loaded;
  }
  if (!try_entry(EntryKind::binary, *loaded.program, loaded.fault)) {
    loaded.program = nullptr;
  } else if (!loaded.fault.empty()) {
    log_.info("{} came from {} because {}", label, driver_.traits().binary_name, loaded.fault);
  }
  return loaded;
}

void CacheReader::check_not_refused(const KernelSource& kernel, const Digest& code) const {
  if (kernel.dialect == Dialect::opencl_c) return;
  if (const Lookup refusal = entries_.get(code, EntryKind::refused); refusal.bytes) {
    entries_.mark_used(code, EntryKind::refused);
    throw DialectError(kernel.dialect,
                       *refusal.bytes + "\n(as recorded in the cache; cache_mode=refresh retries)");
  }
}

std::string CacheReader::explain_absence(const Digest& code) const {
  const DriverIdentity& ours = driver_.identity();
  for (const DriverIdentity& other : entries_.recorded_drivers()) {
    if (other.digest == ours.digest) continue;
    const ProgramEntries theirs(entries_.store(), other);
    if (!theirs.get(code, EntryKind::member).bytes && !theirs.get(code, EntryKind::binary).bytes &&
        !theirs.get(code, EntryKind::machine_code).bytes) {
      continue;
    }
    if (other.device != ours.device) {
      return sprint("built for {}; this is {}", other.text(), ours.text());
    }
    if (other.version != ours.version) {
      return sprint("built for driver {}, this is {}", other.version, ours.version);
    }
    return "built under another version of the platform, or other compiler variables";
  }
  if (entries_.get(code, EntryKind::member).bytes) return "the program that held it is gone";
  const std::string faults = entries_.store().directory_faults();
  return faults.empty() ? "not in the cache" : sprint("not in the cache ({})", faults);
}

}  // namespace embercl
