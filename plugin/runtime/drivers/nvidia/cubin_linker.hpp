// Assembles PTX into machine code with NVIDIA's own driver library. No CUDA toolkit is needed.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/log.hpp"
#include "plugin/runtime/device/opencl.hpp"
#include "plugin/runtime/drivers/assembler.hpp"

namespace embercl {

// Holds a CUDA context from its first use, which costs 140 ms and device memory.
class CubinLinker : public Assembler {
 public:
  explicit CubinLinker(cl::Device device);
  CubinLinker(const CubinLinker&) = delete;
  CubinLinker& operator=(const CubinLinker&) = delete;
  ~CubinLinker() override;

  void warm_up(const Log& log) override;
  std::string assemble(const std::string& ptx, const std::string& options, const Log& log) override;

 private:
  struct Cuda;

  cl::Device device_;
  std::mutex mutex_;
  std::unique_ptr<Cuda> cuda_;
  std::string fault_;  // Why there is no context, once that is known.
};

}  // namespace embercl
