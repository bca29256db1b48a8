// A request whose inputs and outputs are addresses in a DeviceHeap.
#pragma once

#include <span>
#include <vector>

#include "plugin/runtime/device/device_heap.hpp"
#include "plugin/runtime/execution/request.hpp"

namespace embercl {

// `input` lies in the heap, and is the model's input of that index.
PlacedInput place_input(DeviceHeap& heap, const Tensor& input, const LoadedModel& model,
                        size_t index);

std::vector<DeviceHeap::HostUse> new_host_uses(size_t outputs);

// Runs a request whose inputs are set, into the memory of the heap that `allocate` gives. `inputs`
// are those of its tensors that lie there.
void run_into_heap(Request& request, DeviceHeap& heap, std::span<const Tensor> inputs,
                   std::span<const DeviceHeap::HostUse> uses,
                   const Model::OutputAllocator& allocate);

}  // namespace embercl
