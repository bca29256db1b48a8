// An OpenCL context on one device, with the programs built in it.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>

#include "plugin/runtime/devices.hpp"
#include "plugin/runtime/host_memory.hpp"
#include "plugin/runtime/opencl.hpp"
#include "plugin/runtime/programs/program_library.hpp"

namespace embercl {

// Any thread may call it.
class Context {
 public:
  // The one context of this process for the device. It lasts as long as the process.
  static std::shared_ptr<Context> of_device(const Device& device);
  // Retains an application's context. Those who hold the result for one context share it.
  static std::shared_ptr<Context> of_application(cl_context context, const Device& device);

  Context(cl::Context context, Device device);

  cl_context handle() const { return context_(); }
  const Device& device() const { return device_; }
  const ProgramLibrary& library() const { return library_; }

  cl::CommandQueue new_queue(cl_command_queue_properties properties = 0) const;

  // `purpose` is for the error, such as "weights". An empty buffer is a null one.
  cl::Buffer new_buffer(uint64_t bytes, std::string_view purpose,
                        cl_mem_flags flags = CL_MEM_READ_WRITE,
                        const void* contents = nullptr) const;

  // For kernel arguments whose block is empty or unused.
  cl_mem placeholder() const;

 private:
  cl::Context context_;
  Device device_;
  ProgramLibrary library_;
  HostBuffers host_buffers_;  // Used if the device is a CPU.
  mutable std::mutex placeholder_mutex_;
  mutable cl::Buffer placeholder_;
};

}  // namespace embercl
