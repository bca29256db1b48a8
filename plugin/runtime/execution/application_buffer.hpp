// An OpenCL buffer that the application gives a request.
#pragma once

#include "plugin/graph/graph.hpp"
#include "plugin/runtime/device/memory.hpp"

namespace embercl {

// All of it. Throws, naming the port, unless kernels of the context can use it.
DeviceSpan span_of_application_buffer(cl_mem buffer, const Value& port, const Context& context);

// Throws, naming the port, unless the span holds so many bytes and is aligned for kernels.
void check_span(const DeviceSpan& span, const Value& port, uint64_t needed);

}  // namespace embercl
