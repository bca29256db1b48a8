#include "base/os/shared_library.hpp"

#include <dlfcn.h>

namespace embercl {

LibraryFunction find_library_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (void* address = handle != nullptr ? dlsym(handle, name) : nullptr) return {address};
  const char* fault = dlerror();
  return {.fault = fault != nullptr ? fault : library};
}

void* find_loaded_function(const char* name) { return dlsym(RTLD_DEFAULT, name); }

}  // namespace embercl
