// The OpenCL API. The Khronos C++ bindings own the objects; the calls are the C API's, checked with
// `check_cl`. The loader is opened at the first call, so the plugin loads on a machine without one.
#pragma once

#include <CL/opencl.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace embercl {

// Why no loader can be opened, if none can. Must come before the first OpenCL call. Throws in a
// child that was forked after an earlier call.
std::optional<std::string> loader_fault();

// Such as "CL_OUT_OF_RESOURCES (-5)".
std::string cl_status_text(cl_int status);

[[noreturn]] void fail_cl(cl_int status, std::string_view action);

// Throws a device error unless the call succeeded. `action` completes "OpenCL could not ...".
inline void check_cl(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail_cl(status, action);
}

template <class T>
T device_value(cl_device_id id, cl_device_info name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles.
  check_cl(clGetDeviceInfo(id, name, sizeof(T), &value, nullptr), "query a device");
  return value;
}

// Calls a clGet...Info function that gives text. `what` are its arguments before the size.
template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... what) {
  size_t size = 0;
  check_cl(function(what..., 0, nullptr, &size), "answer a query");
  std::string text(size, '\0');
  if (size > 0) check_cl(function(what..., size, text.data(), nullptr), "answer a query");
  return text.substr(0, text.find('\0'));
}

}  // namespace embercl
