// MemcpyFromHost and MemcpyToHost, which the host puts between the resident provider's nodes and
// those on the CPU.
#pragma once

#include "plugin/hosts/onnxruntime/device_memory.hpp"

namespace embercl::ort {

// The transfer must outlive the result.
Owned<OrtKernelRegistry> register_copy_kernels(const char* provider, DataTransfer& transfer);

}  // namespace embercl::ort
