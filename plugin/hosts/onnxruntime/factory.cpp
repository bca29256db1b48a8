#include "plugin/hosts/onnxruntime/factory.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "plugin/hosts/onnxruntime/device_memory.hpp"
#include "plugin/hosts/onnxruntime/provider.hpp"
#include "plugin/runtime/device/fork_guard.hpp"
#include "plugin/runtime/drivers/device_list.hpp"

namespace embercl::ort {
namespace {

using Pairs = Owned<OrtKeyValuePairs>;

Pairs device_metadata(Api api, const Device& device) {
  OrtKeyValuePairs* pairs = nullptr;
  api->CreateKeyValuePairs(&pairs);
  Pairs metadata(pairs, api->ReleaseKeyValuePairs);
  api->AddKeyValuePair(pairs, "device", sprint("{}", device.index).c_str());
  api->AddKeyValuePair(pairs, "name", device.facts.name.c_str());
  api->AddKeyValuePair(pairs, "platform", device.platform.c_str());
  api->AddKeyValuePair(pairs, "driver_version", device.driver_version.c_str());
  return metadata;
}

Options provider_options(Api api, const OrtSessionOptions* session, std::string_view name) {
  const Pairs entries(api.get(api->GetSessionOptionsConfigEntries, session),
                      api->ReleaseKeyValuePairs);
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  size_t count = 0;
  api->GetKeyValuePairs(entries.get(), &keys, &values, &count);

  const std::string prefix = lower_case(sprint("ep.{}.", name));
  Options options;
  for (size_t i = 0; i < count; ++i) {
    if (lower_case(keys[i]).starts_with(prefix)) {
      options.emplace_back(keys[i] + prefix.size(), values[i]);
    }
  }
  return options;
}

// Empty if it is not set.
std::string config_entry(Api api, const OrtSessionOptions* session, const char* key) {
  const Pairs entries(api.get(api->GetSessionOptionsConfigEntries, session),
                      api->ReleaseKeyValuePairs);
  const char* value = api->GetKeyValue(entries.get(), key);
  return value == nullptr ? "" : value;
}

// Selecting the provider by name hands over its first device, or all of them, and that is no choice
// of the user's. Otherwise the best of those selected is one.
std::optional<size_t> selected_device(Api api, std::span<const OrtKeyValuePairs* const> selected) {
  std::optional<size_t> best;
  for (const OrtKeyValuePairs* metadata : selected) {
    const size_t index = std::stoul(api->GetKeyValue(metadata, "device"));
    best = std::min(index, best.value_or(index));
  }
  return best == 0 ? std::nullopt : best;
}

}  // namespace

Factory::Factory(Api api, std::shared_ptr<DeviceHeap> heap)
    : OrtEpFactory{}, api_(api), heap_(std::move(heap)), memory_(describe_device_memory(api)) {
  ort_version_supported = api_version;
  GetName = [](const OrtEpFactory* self) noexcept {
    return provider_name(static_cast<const Factory*>(self)->heap_.get());
  };
  GetVendor = [](const OrtEpFactory*) noexcept { return "EmberCL"; };
  GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  GetVersion = [](const OrtEpFactory*) noexcept { return EMBERCL_VERSION_TEXT; };
  GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const*, size_t,
                           OrtEpDevice** devices, size_t room, size_t* count) noexcept {
    auto& factory = static_cast<Factory&>(*self);
    *count = 0;
    return factory.api_.guard([&] { *count = factory.offer_devices({devices, room}); });
  };
  CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                const OrtKeyValuePairs* const* metadata, size_t count,
                const OrtSessionOptions* session, const OrtLogger*, OrtEp** provider) noexcept {
    auto& factory = static_cast<Factory&>(*self);
    const auto start = [&] { return factory.start_runtime({metadata, count}, session); };
    return factory.api_.guard([&] {
      SessionReport report(config_entry(factory.api_, session, report_file_entry));
      *provider = std::make_unique<Provider>(factory.api_, factory.heap_, start, std::move(report))
                      .release();
      ++factory.holders_;
    });
  };
  ReleaseEp = [](OrtEpFactory* self, OrtEp* provider) noexcept {
    delete_unless_forked(static_cast<Provider*>(provider));
    static_cast<Factory*>(self)->release();
  };

  // The host calls these without checking that they exist.
  CreateAllocator = [](OrtEpFactory* self, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                       OrtAllocator** allocator) noexcept {
    auto& factory = static_cast<Factory&>(*self);
    *allocator = nullptr;
    return factory.api_.guard([&] {
      if (!factory.heap_) return;
      *allocator = std::make_unique<DeviceAllocator>(factory.api_, factory.heap_).release();
      ++factory.holders_;
    });
  };
  ReleaseAllocator = [](OrtEpFactory* self, OrtAllocator* allocator) noexcept {
    if (allocator == nullptr) return;
    delete_unless_forked(static_cast<DeviceAllocator*>(allocator));
    static_cast<Factory*>(self)->release();
  };
  CreateDataTransfer = [](OrtEpFactory* self, OrtDataTransferImpl** transfer) noexcept {
    auto& factory = static_cast<Factory&>(*self);
    *transfer = nullptr;
    return factory.api_.guard([&] {
      if (factory.heap_)
        *transfer = std::make_unique<DataTransfer>(factory.api_, factory.heap_).release();
    });
  };
  IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
}

void Factory::release() {
  if (--holders_ == 0) delete_unless_forked(this);
}

// The host's own list of hardware often lacks the GPU, so each OpenCL device is described anew.
size_t Factory::offer_devices(std::span<OrtEpDevice*> offered) {
  const std::vector<Device>& devices = list_devices();
  if (!heap_) start_likely_device();  // Once serves both providers.
  const size_t count = std::min(devices.size(), offered.size());
  for (const Device& device : std::span(devices).first(count)) {
    const Pairs metadata = device_metadata(api_, device);
    const auto type =
        device.kind == DeviceKind::cpu ? OrtHardwareDeviceType_CPU : OrtHardwareDeviceType_GPU;
    OrtHardwareDevice* hardware = nullptr;
    api_.check(api_.ep().CreateHardwareDevice(type, device.vendor_id, uint32_t(device.index),
                                              device.vendor.c_str(), metadata.get(), &hardware));
    hardware_.emplace_back(hardware, api_.ep().ReleaseHardwareDevice);
    api_.check(
        api_.ep().CreateEpDevice(this, hardware, metadata.get(), nullptr, &offered[device.index]));
    if (heap_)
      api_.check(api_.ep().EpDevice_AddAllocatorInfo(offered[device.index], memory_.get()));
  }
  return count;
}

// The host reads the model before it creates a provider, which leaves time to create a context.
// That takes memory on the device, so it is not done on a guess among equals.
void Factory::start_likely_device() {
  Config config{.log_level = LogLevel::error};
  try {
    config.device = parse_config().device;
  } catch (const Error&) {
    return;  // A bad variable is reported by the session, unless an option overrides it.
  }
  const std::vector<Device>& devices = list_devices();
  if (config.device.empty() && devices.size() > 1 && devices[1].kind == devices[0].kind) return;
  const std::lock_guard lock(head_start_mutex_);
  head_start_ = std::make_shared<Runtime>(std::move(config));
}

std::shared_ptr<Runtime> Factory::start_runtime(std::span<const OrtKeyValuePairs* const> selected,
                                                const OrtSessionOptions* session) {
  check_not_forked();
  Options options = provider_options(api_, session, provider_name(heap_.get()));
  if (const auto index = selected_device(api_, selected)) {
    // First, so that the option of that name overrides it.
    options.insert(options.begin(), {"device", sprint("{}", *index)});
  }
  struct Runtimes {
    std::shared_ptr<Runtime> head_start;
    Runtime own;
  };
  Config config = parse_config(options);
  // With tensors on the device, a node on the CPU may add copies.
  if (heap_ || config_entry(api_, session, "session.disable_cpu_ep_fallback") == "1")
    config.partitions = TakenPartitions::all;
  const std::lock_guard lock(head_start_mutex_);
  const std::shared_ptr<Runtimes> both(
      new Runtimes{std::move(head_start_), Runtime(std::move(config))});
  return {both, &both->own};
}

}  // namespace embercl::ort
