// What each engine of a tiled multiply adds to its kernel.
#pragma once

#include "kernel_selector/families/gemm_variants.hpp"
#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

inline constexpr int64_t tensor_map_bytes = 128;

// As PTX names those of both operands, given the left one's.
std::string_view byte_types(DataType left);

// Adds the parts that multiply and store, and the kernel's body, to the tail and the loaders.
Dispatch finish_staged(KernelWriter& kernel, const GemmTile& tile, const GemmProblem& problem,
                       Extent groups);

}  // namespace embercl
