// Preloaded, puts a platform that cannot list its devices ahead of the real ones. It also
// damages the list of drivers in the environment, as the loader that NVIDIA ships does.
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#define EXPORT extern "C" __attribute__((visibility("default")))
#define REAL(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

namespace {

char name[] = "Failing";
const auto failing = reinterpret_cast<cl_platform_id>(name);

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORT cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != nullptr) {
    *platforms++ = failing;
    --room;
  }
  const cl_int status = REAL(clGetPlatformIDs)(room, platforms, count);
  if (count != nullptr) ++*count;
  static std::once_flag first_call;
  std::call_once(first_call, [] {
    char* drivers = std::getenv("OCL_ICD_FILENAMES");
    if (drivers != nullptr) drivers[std::strcspn(drivers, ":")] = '\0';
  });
  return status;
}

EXPORT cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info key, size_t room,
                                void* value, size_t* size) {
  if (platform != failing) return REAL(clGetPlatformInfo)(platform, key, room, value, size);
  if (value != nullptr) std::memcpy(value, name, sizeof(name));
  if (size != nullptr) *size = sizeof(name);
  return CL_SUCCESS;
}

EXPORT cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id* devices, cl_uint* count) {
  if (platform == failing) return CL_OUT_OF_HOST_MEMORY;
  return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
