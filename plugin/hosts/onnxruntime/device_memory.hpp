// OrtValues on the device: the allocator and the data transfer of the resident provider.
#pragma once

#include <memory>

#include "plugin/hosts/onnxruntime/api.hpp"
#include "plugin/runtime/device/device_heap.hpp"

namespace embercl::ort {

// To the host there is one such device, since a tensor goes to whichever a session runs on.
Owned<OrtMemoryInfo> describe_device_memory(Api api);

class DeviceAllocator : public OrtAllocator {
 public:
  DeviceAllocator(Api api, std::shared_ptr<DeviceHeap> heap);

 private:
  Owned<OrtMemoryInfo> info_;
  std::shared_ptr<DeviceHeap> heap_;
};

// The host deletes those that it is given through their `Release`.
class DataTransfer : public OrtDataTransferImpl {
 public:
  DataTransfer(Api api, std::shared_ptr<DeviceHeap> heap);

  Api api() const { return api_; }
  // One of the two is on the device, or both are.
  void copy(const OrtValue* from, OrtValue* to) const;

 private:
  bool is_ours(const OrtMemoryDevice* device) const;

  Api api_;
  std::shared_ptr<DeviceHeap> heap_;
};

}  // namespace embercl::ort
