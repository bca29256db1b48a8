#include "plugin/hosts/onnxruntime/provider.hpp"

#include <utility>

#include "plugin/hosts/onnxruntime/claims.hpp"
#include "plugin/hosts/onnxruntime/copy_kernels.hpp"
#include "plugin/hosts/onnxruntime/fused_node.hpp"
#include "plugin/hosts/onnxruntime/terminate_flag.hpp"
#include "plugin/runtime/device/fork_guard.hpp"

namespace embercl::ort {

Provider::Provider(Api api, std::shared_ptr<DeviceHeap> heap,
                   const std::function<std::shared_ptr<Runtime>()>& start_runtime,
                   SessionReport report)
    : OrtEp{}, api_(api), heap_(std::move(heap)), report_(std::move(report)) {
  try {
    runtime_ = start_runtime();
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }

  ort_version_supported = api_version;
  GetName = [](const OrtEp* self) noexcept {
    return provider_name(static_cast<const Provider*>(self)->heap_.get());
  };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
    auto& provider = static_cast<Provider&>(*self);
    return provider.api_.guard([&] { provider.claim_nodes(graph, support); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** nodes, size_t count,
               OrtNodeComputeInfo** results, OrtNode**) noexcept {
    auto& provider = static_cast<Provider&>(*self);
    return provider.api_.guard([&] { provider.compile({graphs, count}, nodes, results); });
  };
  ReleaseNodeComputeInfos = [](OrtEp* self, OrtNodeComputeInfo** infos, size_t count) noexcept {
    auto& provider = static_cast<Provider&>(*self);
    for (OrtNodeComputeInfo* info : std::span(infos, count)) {
      const std::unique_ptr<FusedNode> node(static_cast<FusedNode*>(info));
      // A forked child may have inherited the model's lock.
      if (node == nullptr || driver_is_inherited()) continue;
      provider.api_->ReleaseStatus(
          provider.api_.guard([&] { provider.report_.add(node->statistics()); }));
    }
  };
  if (heap_) {
    copy_kernels_ = register_copy_kernels(provider_name(heap_.get()), transfer_);
    GetKernelRegistry = [](OrtEp* self, const OrtKernelRegistry** registry) noexcept -> OrtStatus* {
      *registry = static_cast<Provider*>(self)->copy_kernels_.get();
      return nullptr;
    };
  }
  // With no node claimed, nothing is compiled.
  OnRunStart = [](OrtEp* self, const OrtRunOptions* options) noexcept {
    auto& provider = static_cast<Provider&>(*self);
    return provider.api_.guard([&] {
      provider.report_refusals();
      note_run_start(provider.api_, options);
    });
  };
  OnRunEnd = [](OrtEp*, const OrtRunOptions*, bool) noexcept -> OrtStatus* {
    note_run_end();
    return nullptr;
  };
}

// A session that may not use the CPU, and has no node claimed, ends before it compiles or runs.
Provider::~Provider() {
  api_->ReleaseStatus(api_.guard([&] { report_refusals(); }));
  api_->ReleaseStatus(api_.guard([&] { report_.write(); }));
  if (heap_) heap_->trim();
}

void Provider::claim_nodes(const OrtGraph* graph, OrtEpGraphSupportInfo* support) {
  Claims claims;
  if (!error_) {
    try {
      claims = claim_supported(api_, graph, *runtime_);
    } catch (const std::exception&) {
      error_ = std::current_exception();
    }
  }
  if (error_) claims = claim_any(api_, graph);
  left_.append(std::move(claims.left));
  // The main graph comes last.
  const bool is_main = api_.get(api_->Graph_GetParentNode, graph) == nullptr;
  warning_ = is_main ? std::exchange(left_, {}).warning() : "";

  const OrtNodeFusionOptions fusion{.ort_version_supported = api_version,
                                    .drop_constant_initializers = true};
  for (const auto& group : claims.groups) {
    api_.check(
        api_.ep().EpGraphSupportInfo_AddNodesToFuse(support, group.data(), group.size(), &fusion));
  }
}

void Provider::compile(std::span<const OrtGraph*> graphs, const OrtNode** nodes,
                       OrtNodeComputeInfo** results) {
  if (error_) std::rethrow_exception(error_);
  report_refusals();
  std::vector<std::unique_ptr<FusedNode>> compiled;
  for (size_t i = 0; i < graphs.size(); ++i) {
    compiled.push_back(FusedNode::compile(api_, runtime_, heap_, graphs[i], nodes[i]));
  }
  for (size_t i = 0; i < compiled.size(); ++i) results[i] = compiled[i].release();
}

void Provider::report_refusals() {
  const std::lock_guard lock(warning_mutex_);
  if (has_warned_ || warning_.empty()) return;
  has_warned_ = true;
  runtime_->log().warning("{}", warning_);
}

}  // namespace embercl::ort
