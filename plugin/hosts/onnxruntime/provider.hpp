// The execution provider of one session.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "plugin/hosts/onnxruntime/api.hpp"
#include "plugin/hosts/onnxruntime/device_memory.hpp"
#include "plugin/hosts/onnxruntime/leftovers.hpp"
#include "plugin/hosts/onnxruntime/session_report.hpp"
#include "plugin/runtime/device/device_heap.hpp"
#include "plugin/runtime/execution/runtime.hpp"

namespace embercl::ort {

// The host's policies take the first by name among equals, which must be the one for host memory.
constexpr const char* provider_name(const DeviceHeap* heap) {
  return heap == nullptr ? "EmberCLExecutionProvider" : "EmberCLResidentExecutionProvider";
}

// The host answers an error in creating a provider, or in asking for its nodes, by running the
// model on the CPU. Only an error in compiling reaches the caller, so the others are kept for then.
class Provider : public OrtEp {
 public:
  // With a heap, that is where the inputs and outputs of its nodes are.
  Provider(Api api, std::shared_ptr<DeviceHeap> heap,
           const std::function<std::shared_ptr<Runtime>()>& start_runtime, SessionReport report);
  ~Provider();

 private:
  void claim_nodes(const OrtGraph* graph, OrtEpGraphSupportInfo* support);
  void compile(std::span<const OrtGraph*> graphs, const OrtNode** nodes,
               OrtNodeComputeInfo** results);

  // The host may ask for nodes several times while it rewrites the graph, so the last answer is
  // reported only once it is acted on.
  void report_refusals();

  Api api_;
  std::shared_ptr<DeviceHeap> heap_;
  DataTransfer transfer_{api_, heap_};
  Owned<OrtKernelRegistry> copy_kernels_{nullptr, nullptr};
  SessionReport report_;
  std::shared_ptr<Runtime> runtime_;
  std::exception_ptr error_;
  Leftovers left_;  // Of the nested graphs, until the main one is offered.
  std::mutex warning_mutex_;
  std::string warning_;
  bool has_warned_ = false;
};

}  // namespace embercl::ort
