// The OpenCL API. The Khronos C++ bindings own the objects; the calls are the C API's, checked with
// `check_cl`. The loader is opened at the first call, so the plugin loads on a machine without one.
#pragma once

#include <CL/opencl.hpp>
#include <string>
#include <string_view>

namespace embercl {

// Must come before the first OpenCL call. Throws, saying what to install, if there is no loader.
void require_loader();

// Such as "CL_OUT_OF_RESOURCES (-5)".
std::string cl_status_text(cl_int status);

[[noreturn]] void fail_cl(cl_int status, std::string_view action);

// Throws a device error unless the call succeeded. `action` completes "OpenCL could not ...".
inline void check_cl(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail_cl(status, action);
}

}  // namespace embercl
