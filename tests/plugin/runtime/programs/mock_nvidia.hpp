// Stands in for NVIDIA's OpenCL and CUDA libraries, to test on any machine what the pool does
// with PTX and cubins. It compiles nothing: its PTX is a header and the source, and its cubin is a
// header and the PTX. tests/system/start runs the real drivers.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <string>
#include <string_view>

inline constexpr std::string_view mock_ptx_header =
    "// mock\n.version 8.0\n.target sm_90, texmode_independent\n";

struct MockNvidia {
  std::atomic<int> source_builds, draft_builds, ptx_loads, cubin_loads, links, open_contexts;
  std::atomic<bool> reject_cubins, reject_ptx, reject_sm_90a, no_cuda;
  std::atomic<int> driver_version;
};

extern MockNvidia mock_nvidia;

// What the program was made from.
std::string mock_program_text(cl_program program);
