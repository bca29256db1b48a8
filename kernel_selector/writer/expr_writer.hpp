// Writes expressions as OpenCL C. It serves elementwise kernels and the fused parts of all others.
//
// Each function takes one coordinate for each entry of `group_ranks` (see Addressing), and handles
// a run of elements along the last. The run is `width` long where the shape allows, and else 1:
// the writers return its length. `result` and `value` are private arrays of that length.
// Where a kernel has several, `name` takes the place of "source" or "tail" in all that is defined.
// If the kernel fetches ahead, there is also `void <name>_fetch_ahead(int c0, ..., PARAMETERS)`.
#pragma once

#include <vector>

#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

// Defines SOURCE_WIDTH, the type source_value and
//   void source_compute(const T* result, source_value* value, int c0, ..., PARAMETERS)
int write_source(KernelWriter& kernel, const Expr& source, const Extents& shape,
                 const std::vector<int>& group_ranks, int width,
                 const std::string& name = "source");

// Defines TAIL_WIDTH, the type tail_value and
//   void tail_compute(const T* result, tail_value* value, int c0, ..., PARAMETERS)
//   void tail_store(const tail_value* value, int c0, ..., PARAMETERS)
//   void tail(const T* result, int c0, ..., PARAMETERS), which does both.
// T is the type that `result_type` is computed in.
int write_tail(KernelWriter& kernel, const Primitive& primitive, DataType result_type,
               const std::vector<int>& group_ranks, int width, const std::string& name = "tail");

// Defines TAIL_WATCHES and, if it returns true, what half_watch.cl needs for the primitive's
// values.
bool write_watch_arguments(KernelWriter& kernel, const Primitive& primitive,
                           const std::string& name);

// At least what a source or a tail adds to the arguments of a kernel, for an expression over so
// many axes.
int64_t most_source_bytes(const Expr& source, int axes);
int64_t most_tail_bytes(const Expr& tail, int axes);

}  // namespace embercl
