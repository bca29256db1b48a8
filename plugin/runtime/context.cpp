#include "plugin/runtime/context.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"

namespace embercl {
namespace {

struct ContextRegistry {
  std::mutex mutex;
  std::map<cl_device_id, std::shared_ptr<Context>> own;
  std::map<std::pair<cl_context, cl_device_id>, std::weak_ptr<Context>> adopted;
};

// Never destroyed: by then the driver may be gone, or other threads still at work.
ContextRegistry& context_registry() {
  static auto& registry = *new ContextRegistry;
  return registry;
}

cl::Context create_context(const Device& device) {
  auto* platform = device_value<cl_platform_id>(device.id, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int status = CL_SUCCESS;
  cl::Context context(clCreateContext(properties.data(), 1, &device.id, nullptr, nullptr, &status));
  check_cl(status, sprint("create a context on \"{}\"", device.facts.name));
  return context;
}

void check_has_device(cl_context context, const Device& device) {
  size_t bytes = 0;
  check_cl(clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &bytes), "query the context");
  std::vector<cl_device_id> ids(bytes / sizeof(void*));
  check_cl(clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes, ids.data(), nullptr),
           "query the context");
  if (std::ranges::count(ids, device.id) == 0) {
    fail(ErrorKind::invalid_argument, "the given context does not have the device \"{}\"",
         device.facts.name);
  }
}

}  // namespace

std::shared_ptr<Context> Context::of_device(const Device& device) {
  ContextRegistry& registry = context_registry();
  const std::lock_guard lock(registry.mutex);
  std::shared_ptr<Context>& context = registry.own[device.id];
  if (!context) context = std::make_shared<Context>(create_context(device), device);
  return context;
}

std::shared_ptr<Context> Context::of_application(cl_context context, const Device& device) {
  check_has_device(context, device);
  ContextRegistry& registry = context_registry();
  const std::lock_guard lock(registry.mutex);
  std::erase_if(registry.adopted, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Context>& known = registry.adopted[{context, device.id}];
  std::shared_ptr<Context> shared = known.lock();
  if (!shared) known = shared = std::make_shared<Context>(cl::Context(context, true), device);
  return shared;
}

Context::Context(cl::Context context, Device device)
    : context_(std::move(context)),
      device_(std::move(device)),
      library_(context_, cl::Device(device_.id, true)),
      host_buffers_(device_.memory_bytes) {}

cl::CommandQueue Context::new_queue(cl_command_queue_properties properties) const {
  cl_int status = CL_SUCCESS;
  cl::CommandQueue queue(clCreateCommandQueue(context_(), device_.id, properties, &status));
  check_cl(status, "create a queue");
  return queue;
}

cl::Buffer Context::new_buffer(uint64_t bytes, std::string_view purpose, cl_mem_flags flags,
                               const void* contents) const {
  if (bytes == 0) return {};
  if (bytes > uint64_t(device_.facts.max_allocation_bytes)) {
    fail(ErrorKind::unsupported,
         "{} need a buffer of {} bytes, but the largest that \"{}\" allows is {}", purpose, bytes,
         device_.facts.name, device_.facts.max_allocation_bytes);
  }
  // A buffer with contents is allocated at once, so the driver can report a failure.
  if (device_.facts.is_cpu && contents == nullptr) {
    return host_buffers_.create(context_(), bytes, purpose);
  }
  if (contents != nullptr) flags |= CL_MEM_COPY_HOST_PTR;
  cl_int status = CL_SUCCESS;
  cl::Buffer buffer(clCreateBuffer(context_(), flags, bytes, const_cast<void*>(contents), &status));
  if (status != CL_SUCCESS) fail_cl(status, sprint("allocate {} bytes for {}", bytes, purpose));
  return buffer;
}

cl_mem Context::placeholder() const {
  const std::lock_guard lock(placeholder_mutex_);
  if (placeholder_() == nullptr) placeholder_ = new_buffer(256, "empty tensors");
  return placeholder_();
}

}  // namespace embercl
