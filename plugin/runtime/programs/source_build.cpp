#include "plugin/runtime/programs/source_build.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/entries.hpp"
#include "plugin/runtime/programs/program_pool.hpp"

namespace embercl {
namespace {

// Replaces a source build, which must never run, by a load of its edited binary.
Driver::Built load_dialect(const Driver& driver, Dialect dialect, const cl::Program& source_build,
                           Program& program, const Log& log) {
  const DriverTraits& traits = driver.traits();
  if (traits.finish_dialect == nullptr) {
    return {.status = CL_INVALID_BINARY, .fault = "this driver has no such dialect"};
  }
  const Stopwatch stopwatch;
  try {
    program.binary.bytes = driver.take_binary(source_build);
  } catch (const Error& error) {
    return {.status = CL_OUT_OF_RESOURCES, .fault = error.what()};
  }
  try {
    program.binary.bytes = traits.finish_dialect(dialect, std::move(program.binary.bytes));
  } catch (const Error& error) {
    return {.status = CL_INVALID_BINARY, .fault = error.what()};
  }
  Driver::Built built = driver.load_binary(program.binary.bytes, program.options, program.kernel);
  log.debug("loading the {} {} of {} took {}", dialect_name(dialect), traits.binary_name,
            program.label, time_text(stopwatch));
  return built;
}

[[noreturn]] void refuse_dialect(const Driver& driver, const CacheClient& cache, Dialect dialect,
                                 const Program& program, const Driver::Built& built) {
  const std::string message =
      sprint("cannot build {} for {}: {}", program.label, dialect_name(dialect), built.fault);
  // Without a record, every start would repeat the build, and `require` could never be met.
  if (built.status == CL_BUILD_PROGRAM_FAILURE || built.status == CL_INVALID_BINARY) {
    ProgramEntries(*cache.store, driver.identity())
        .put(program.code, EntryKind::refused, program.label, message);
  }
  throw DialectError(dialect, message);
}

// Deals the kernels of `programs[bundle]` out to it and to new programs at the end.
void split_bundle(std::vector<std::vector<size_t>>& programs, size_t bundle, size_t most_parts) {
  constexpr size_t part_kernels = 3;
  const std::vector<size_t> kernels = std::move(programs[bundle]);
  const size_t parts = std::clamp<size_t>((kernels.size() + 1) / part_kernels, 1, most_parts);
  std::vector<std::vector<size_t>> dealt(parts);
  for (size_t i = 0; i < kernels.size(); ++i) dealt[i % parts].push_back(kernels[i]);
  programs[bundle] = std::move(dealt.front());
  programs.insert(programs.end(), dealt.begin() + 1, dealt.end());
}

}  // namespace

std::vector<std::vector<size_t>> group_into_programs(std::span<const KernelSource* const> kernels,
                                                     size_t most_parts) {
  std::vector<size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return kernels[a]->name < kernels[b]->name; });

  std::vector<std::vector<size_t>> programs;
  std::map<std::string_view, size_t> bundle_for_options;
  for (const size_t i : order) {
    size_t program = programs.size();
    if (kernels[i]->small && kernels[i]->dialect == Dialect::opencl_c) {
      program = bundle_for_options.try_emplace(kernels[i]->options, program).first->second;
    }
    if (program == programs.size()) programs.emplace_back();
    programs[program].push_back(i);
  }
  for (const auto& [options, bundle] : bundle_for_options)
    split_bundle(programs, bundle, most_parts);

  const auto length = [&](const std::vector<size_t>& program) {
    size_t total = 0;
    for (const size_t i : program) total += kernels[i]->text.size();
    return total;
  };
  std::stable_sort(programs.begin(), programs.end(),
                   [&](const auto& a, const auto& b) { return length(a) > length(b); });
  return programs;
}

std::string program_label(const std::string& first_kernel, size_t kernels) {
  return kernels == 1 ? first_kernel : sprint("{} and {} more", first_kernel, kernels - 1);
}

std::shared_ptr<Program> build_program(const Driver& driver, const CacheClient& cache,
                                       std::span<const KernelSource* const> kernels) {
  const KernelSource& first = *kernels.front();
  std::string source = first.text;
  for (const KernelSource* kernel : kernels.subspan(1)) source.append("\n").append(kernel->text);

  auto program = std::make_shared<Program>();
  program->code = code_digest(source, first.options, first.dialect);
  program->label = program_label(first.name, kernels.size());
  program->kernel = first.name;
  program->options = first.options;
  program->from_source = true;

  const Stopwatch stopwatch;
  Driver::Built built = driver.build_source(source, first.options);
  cache.log.debug("building {} from {} bytes of source took {}", program->label, source.size(),
                  time_text(stopwatch));
  if (first.dialect != Dialect::opencl_c) {
    if (built.status == CL_SUCCESS) {
      built = load_dialect(driver, first.dialect, built.program, *program, cache.log);
    }
    if (built.status != CL_SUCCESS) refuse_dialect(driver, cache, first.dialect, *program, built);
  } else if (built.status != CL_SUCCESS) {
    fail(ErrorKind::device, "OpenCL could not build {} for {}: {}", program->label,
         driver.identity().text(), built.fault);
  }
  program->handle = std::move(built.program);
  if (driver.compiles_at_launch()) program->binary.source = std::move(source);
  return program;
}

}  // namespace embercl
