// A group of nodes, compiled, as ONNX Runtime runs it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plugin/hosts/onnxruntime/api.hpp"
#include "plugin/runtime/device/device_heap.hpp"
#include "plugin/runtime/execution/model.hpp"

namespace embercl::ort {

// Any number of threads may compute at once: the model gives each a request of its own.
class FusedNode : public OrtNodeComputeInfo {
 public:
  // `node` is what stands for `graph` in the host's model. With a heap, its tensors are there.
  static std::unique_ptr<FusedNode> compile(Api api, std::shared_ptr<Runtime> runtime,
                                            std::shared_ptr<DeviceHeap> heap, const OrtGraph* graph,
                                            const OrtNode* node);

  FusedNode(Api api, Model model, std::shared_ptr<DeviceHeap> heap,
            std::vector<size_t> input_slots);

  ModelStatistics statistics() const { return model_.statistics(); }

 private:
  void compute(OrtKernelContext* context) const;
  void run_on_heap(Request& request, std::span<const Tensor> inputs,
                   const Model::OutputAllocator& allocate) const;

  Api api_;
  Model model_;
  std::shared_ptr<DeviceHeap> heap_;
  std::vector<DeviceHeap::HostUse> host_uses_;  // For each output.
  std::vector<size_t> input_slots_;             // For each input of the model, the host's index.
};

}  // namespace embercl::ort
