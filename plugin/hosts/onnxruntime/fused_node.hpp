// A group of nodes, compiled, as ONNX Runtime runs it.
#pragma once

#include <memory>
#include <vector>

#include "plugin/hosts/onnxruntime/api.hpp"
#include "plugin/runtime/execution/model.hpp"

namespace embercl::ort {

// Any number of threads may compute at once: the model gives each a request of its own.
class FusedNode : public OrtNodeComputeInfo {
 public:
  // `node` is what stands for `graph` in the host's model.
  static std::unique_ptr<FusedNode> compile(Api api, std::shared_ptr<Runtime> runtime,
                                            const OrtGraph* graph, const OrtNode* node);

  FusedNode(Api api, Model model, std::vector<size_t> input_slots);

  ModelStatistics statistics() const { return model_.statistics(); }

 private:
  void compute(OrtKernelContext* context) const;

  Api api_;
  Model model_;
  std::vector<size_t> input_slots_;  // For each input of the model, the host's index.
};

}  // namespace embercl::ort
