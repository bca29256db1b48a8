// Builds programs from the source of their kernels.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernel_selector/writer/kernel_source.hpp"
#include "plugin/runtime/programs/cache_writer.hpp"

namespace embercl {

// Indexes into `kernels`, one list for each program, with the longest sources first. Small kernels
// with equal options share a program, because each program has a fixed cost of tens of
// milliseconds. Many such kernels are spread over up to `most_parts` programs. The result does not
// depend on the order of `kernels`.
std::vector<std::vector<size_t>> group_into_programs(std::span<const KernelSource* const> kernels,
                                                     size_t most_parts);

// Such as "gemm_0f3a", or "add_12bc and 7 more".
std::string program_label(const std::string& first_kernel, size_t kernels);

// What takes work from the driver. Either may be null.
struct BuildAids {
  SideCompiler* compiler = nullptr;
  Assembler* assembler = nullptr;
};

// Throws a device error, or a DialectError, which is then recorded in the cache if it will recur.
std::shared_ptr<Program> build_program(const Driver& driver, const CacheClient& cache,
                                       std::span<const KernelSource* const> kernels,
                                       const BuildAids& aids);

}  // namespace embercl
