// The OpenCL calls that make and launch programs, and what each driver needs from their caller.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "plugin/runtime/device/opencl.hpp"
#include "plugin/runtime/drivers/pocl/launch_turns.hpp"

namespace embercl {

struct DriverIdentity {
  std::string digest;  // Of all about the platform, device and driver that shapes a binary.
  std::string device;
  std::string version;

  std::string text() const { return device + ", driver " + version; }
};

class Driver {
 public:
  Driver(cl::Context context, cl::Device device);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  const cl::Device& device() const { return device_; }
  const DriverIdentity& identity() const { return identity_; }

  // NVIDIA's binary is PTX, which takes 100 ms to assemble at each load. A cubin takes 1 ms.
  bool gives_ptx() const { return gives_ptx_; }
  // PoCL compiles a kernel when it is launched, once for each `launch_variant`. Its binary holds
  // the variants launched before it was first asked for, and asking again gives the same bytes.
  bool compiles_at_launch() const { return compiles_at_launch_; }
  static std::string launch_variant(std::string_view kernel, size_t groups, size_t group_size);
  // How many source builds, and how many loads of binaries, are worth running at once.
  size_t build_threads() const { return build_threads_; }
  // PoCL spends a load waiting for the disk: it unpacks each kernel into a file, and syncs that.
  size_t load_threads() const { return compiles_at_launch_ ? 8 : 1; }
  // Its syncs for one program come in turn, so a large bundle loads sooner in a few parts.
  size_t bundle_parts() const { return compiles_at_launch_ ? 4 : 1; }

  struct Built {
    cl::Program program;  // Null if it failed.
    cl_int status = CL_SUCCESS;
    std::string fault;  // With the compiler's messages.
  };
  Built build_source(const std::string& source, const std::string& options) const;
  // Fails unless the program has a kernel of that name.
  Built load_binary(std::string_view binary, const std::string& options,
                    const std::string& kernel) const;
  // Throws if the driver gives none.
  std::string take_binary(const cl::Program& program) const;

  // Enqueues a kernel. `event` may be null.
  cl_int launch(cl_command_queue queue, cl_kernel kernel, size_t items, size_t group_size,
                cl_event* event) const;

 private:
  Built build(cl::Program program, cl_int status, const std::string& options) const;

  cl::Context context_;
  cl::Device device_;
  DriverIdentity identity_;
  bool gives_ptx_ = false;
  bool compiles_at_launch_ = false;
  size_t build_threads_ = 1;
  LaunchTurns* turns_ = nullptr;
};

}  // namespace embercl
