#include "plugin/runtime/execution/application_buffer.hpp"

namespace embercl {
namespace {

// Kernels load vectors that must be aligned to their size.
constexpr uintptr_t port_alignment = 64;

template <class T>
T buffer_value(cl_mem buffer, cl_mem_info name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles.
  check_cl(clGetMemObjectInfo(buffer, name, sizeof(T), &value, nullptr), "query the buffer");
  return value;
}

// A device that shares the host's memory works on a CL_MEM_USE_HOST_PTR buffer where it lies.
void check_host_pointer(const Value& port, cl_mem buffer, const Device& device) {
  if (!device.facts.is_cpu && !device.shares_host_memory) return;
  const auto address = reinterpret_cast<uintptr_t>(buffer_value<void*>(buffer, CL_MEM_HOST_PTR));
  if (const uintptr_t excess = address % port_alignment; excess != 0) {
    fail(ErrorKind::invalid_argument,
         "the buffer for \"{0}\" uses host memory that starts {1} bytes past a multiple of {2}. "
         "Align that memory to {2} bytes, or create the buffer without CL_MEM_USE_HOST_PTR",
         port.name, excess, port_alignment);
  }
}

}  // namespace

DeviceSpan span_of_application_buffer(cl_mem buffer, const Value& port, const Context& context) {
  if (buffer_value<cl_context>(buffer, CL_MEM_CONTEXT) != context.handle()) {
    fail(ErrorKind::invalid_argument,
         "the buffer for \"{}\" is not of the model's context. Give its context to the core "
         "before compiling",
         port.name);
  }
  check_host_pointer(port, buffer, context.device());
  return {.buffer = buffer,
          .bytes = buffer_value<size_t>(buffer, CL_MEM_SIZE),
          .parent = buffer_value<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT),
          .origin = buffer_value<size_t>(buffer, CL_MEM_OFFSET)};
}

void check_span(const DeviceSpan& span, const Value& port, uint64_t needed) {
  if (span.bytes < needed) {
    fail(ErrorKind::invalid_argument, "the buffer for \"{}\" has {} bytes, but needs {}", port.name,
         span.bytes, needed);
  }
  if (span.offset % port_alignment != 0) {
    fail(ErrorKind::invalid_argument,
         "\"{}\" starts at byte {} of its device memory, which must be a multiple of {}", port.name,
         span.offset, port_alignment);
  }
}

}  // namespace embercl
