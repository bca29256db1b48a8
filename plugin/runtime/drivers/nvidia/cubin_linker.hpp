// Assembles PTX into machine code with NVIDIA's own driver library. No CUDA toolkit is needed.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/log.hpp"
#include "plugin/runtime/device/opencl.hpp"

namespace embercl {

// Holds a CUDA context from its first use, which costs 140 ms and device memory. Keep one for a
// batch of programs and no longer.
class CubinLinker {
 public:
  explicit CubinLinker(cl::Device device);
  CubinLinker(const CubinLinker&) = delete;
  CubinLinker& operator=(const CubinLinker&) = delete;
  ~CubinLinker();

  // `options` are the program's OpenCL build options. Suits any thread. Throws if it fails.
  std::string link(const std::string& ptx, const std::string& options, const Log& log);

 private:
  struct Cuda;
  const Cuda& cuda(const Log& log);

  cl::Device device_;
  std::mutex mutex_;
  std::unique_ptr<Cuda> cuda_;
  std::string fault_;  // Why there is no context, once that is known.
};

}  // namespace embercl
