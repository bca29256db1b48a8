#include "plugin/hosts/onnxruntime/device_memory.hpp"

#include <utility>

#include "base/error.hpp"
#include "plugin/runtime/device/fork_guard.hpp"

namespace embercl::ort {
namespace {

// "EMCL". It is wider than a PCI vendor's, so no other provider takes this memory for its own.
constexpr uint32_t memory_vendor_id = 0x454d434c;

}  // namespace

Owned<OrtMemoryInfo> describe_device_memory(Api api) {
  OrtMemoryInfo* info = nullptr;
  api.check(api->CreateMemoryInfo_V2("EmberCL", OrtMemoryInfoDeviceType_GPU, memory_vendor_id, 0,
                                     OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator, &info));
  return {info, api->ReleaseMemoryInfo};
}

DeviceAllocator::DeviceAllocator(Api api, std::shared_ptr<DeviceHeap> heap)
    : OrtAllocator{}, info_(describe_device_memory(api)), heap_(std::move(heap)) {
  version = api_version;
  // Null is the only way to fail here. A run refuses a tensor without memory.
  Alloc = [](OrtAllocator* self, size_t bytes) noexcept -> void* {
    try {
      check_not_forked();
      return static_cast<DeviceAllocator*>(self)->heap_->allocate(bytes);
    } catch (const std::exception&) {
      return nullptr;
    }
  };
  Reserve = Alloc;
  Free = [](OrtAllocator* self, void* start) noexcept {
    if (!driver_is_inherited())
      static_cast<DeviceAllocator*>(self)->heap_->free(static_cast<std::byte*>(start));
  };
  Info = [](const OrtAllocator* self) noexcept -> const OrtMemoryInfo* {
    return static_cast<const DeviceAllocator*>(self)->info_.get();
  };
}

DataTransfer::DataTransfer(Api api, std::shared_ptr<DeviceHeap> heap)
    : OrtDataTransferImpl{}, api_(api), heap_(std::move(heap)) {
  ort_version_supported = api_version;
  Release = [](OrtDataTransferImpl* self) noexcept {
    delete_unless_forked(static_cast<DataTransfer*>(self));
  };
  CanCopy = [](const OrtDataTransferImpl* self, const OrtMemoryDevice* from,
               const OrtMemoryDevice* to) noexcept {
    const auto& transfer = static_cast<const DataTransfer&>(*self);
    const auto is_reachable = [&](const OrtMemoryDevice* device) {
      return transfer.is_ours(device) ||
             transfer.api_.ep().MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU;
    };
    return is_reachable(from) && is_reachable(to) &&
           (transfer.is_ours(from) || transfer.is_ours(to));
  };
  CopyTensors = [](OrtDataTransferImpl* self, const OrtValue** from, OrtValue** to, OrtSyncStream**,
                   size_t count) noexcept {
    const auto& transfer = static_cast<const DataTransfer&>(*self);
    return transfer.api_.guard([&] {
      for (size_t i = 0; i < count; ++i) transfer.copy(from[i], to[i]);
    });
  };
}

bool DataTransfer::is_ours(const OrtMemoryDevice* device) const {
  return api_.ep().MemoryDevice_GetVendorId(device) == memory_vendor_id;
}

void DataTransfer::copy(const OrtValue* from, OrtValue* to) const {
  check_not_forked();
  const size_t bytes = api_.get(api_->GetTensorSizeInBytes, from);
  if (const size_t room = api_.get<OrtValue>(api_->GetTensorSizeInBytes, to); room != bytes)
    fail(ErrorKind::invalid_argument, "a tensor of {} bytes cannot be copied to one of {}", bytes,
         room);
  const auto* source = static_cast<const std::byte*>(api_.get(api_->GetTensorData, from));
  auto* target = static_cast<std::byte*>(api_.memory_of(to));
  if (!is_ours(api_.ep().Value_GetMemoryDevice(from))) {
    heap_->write(target, source, bytes);
  } else if (!is_ours(api_.ep().Value_GetMemoryDevice(to))) {
    heap_->read(target, source, bytes);
  } else {
    heap_->copy(target, source, bytes);
  }
}

}  // namespace embercl::ort
