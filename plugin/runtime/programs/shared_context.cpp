#include "plugin/runtime/programs/shared_context.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"

namespace embercl {
namespace {

struct ContextRegistry {
  std::mutex mutex;
  std::map<cl_device_id, std::shared_ptr<SharedContext>> own;
  std::map<std::pair<cl_context, cl_device_id>, std::weak_ptr<SharedContext>> adopted;
  std::mutex pool_mutex;  // The other is held while a context is created.
  std::map<cl_device_id, ProgramPool> pools;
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

std::shared_ptr<SharedContext> SharedContext::of_device(const Device& device) {
  ContextRegistry& registry = context_registry();
  const std::lock_guard lock(registry.mutex);
  std::shared_ptr<SharedContext>& context = registry.own[device.id];
  if (!context) {
    context =
        std::make_shared<SharedContext>(create_context(device), device, programs_of_device(device));
  }
  return context;
}

ProgramPool SharedContext::programs_of_device(const Device& device) {
  ContextRegistry& registry = context_registry();
  const std::lock_guard lock(registry.pool_mutex);
  const auto context = [device] { return cl::Context(of_device(device)->handle(), true); };
  return registry.pools.try_emplace(device.id, context, cl::Device(device.id, true)).first->second;
}

std::shared_ptr<SharedContext> SharedContext::of_application(cl_context context,
                                                             const Device& device) {
  check_has_device(context, device);
  ContextRegistry& registry = context_registry();
  const std::lock_guard lock(registry.mutex);
  std::erase_if(registry.adopted, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<SharedContext>& known = registry.adopted[{context, device.id}];
  std::shared_ptr<SharedContext> shared = known.lock();
  if (!shared) {
    const cl::Context retained(context, true);
    known = shared = std::make_shared<SharedContext>(
        retained, device,
        ProgramPool([kept = retained] { return kept; }, cl::Device(device.id, true)));
  }
  return shared;
}

SharedContext::SharedContext(const cl::Context& context, const Device& device, ProgramPool programs)
    : Context(context, device), programs_(std::move(programs)) {}

}  // namespace embercl
