#include "plugin/runtime/execution/heap_ports.hpp"

#include <algorithm>

#include "plugin/runtime/execution/loaded_model.hpp"

namespace embercl {

PlacedInput place_input(DeviceHeap& heap, const Tensor& input, const LoadedModel& model,
                        size_t index) {
  const size_t bytes = input.byte_size();
  if (bytes == 0) return {};
  if (auto small = heap.small_on_host(input.data, bytes)) return {std::move(small)};
  if (!model.reads_input_values()[index])
    return {nullptr, heap.on_device(input.data, bytes, model.runtime().context())};
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes);
  heap.read(copy->data(), input.data, bytes);
  return {{copy, copy->data()}};
}

std::vector<DeviceHeap::HostUse> new_host_uses(size_t outputs) {
  std::vector<DeviceHeap::HostUse> uses(outputs);
  for (DeviceHeap::HostUse& use : uses) use = std::make_shared<std::atomic<bool>>();
  return uses;
}

void run_into_heap(Request& request, DeviceHeap& heap, std::span<const Tensor> inputs,
                   std::span<const DeviceHeap::HostUse> uses,
                   const Model::OutputAllocator& allocate) {
  const DeviceHeap::ContextPointer context = request.model()->runtime().context();
  request.prepare();
  // What the host read last time comes back with the run, and so needs no wait of its own.
  std::vector<std::pair<size_t, std::byte*>> for_host;
  for (size_t i = 0; i < uses.size(); ++i) {
    const Tensor& output = request.output(i);
    auto* address = static_cast<std::byte*>(allocate(i, output.type, output.shape));
    const uint64_t bytes = output.byte_size();
    if (*uses[i] && bytes <= DeviceHeap::largest_host_output &&
        std::ranges::count(inputs, address, &Tensor::data) == 0) {
      request.set_output_buffer(i, nullptr);
      for_host.emplace_back(i, address);
    } else {
      request.set_output_span(i, heap.for_output(address, bytes, context, uses[i]));
    }
  }
  request.run();
  for (const auto& [i, address] : for_host)
    heap.store_output(address, request.output(i).data, request.output(i).byte_size(), uses[i]);
}

}  // namespace embercl
