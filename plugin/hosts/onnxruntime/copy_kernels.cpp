#include "plugin/hosts/onnxruntime/copy_kernels.hpp"

#include <utility>

#include "plugin/runtime/device/fork_guard.hpp"

namespace embercl::ort {
namespace {

class CopyKernel : public OrtKernelImpl {
 public:
  explicit CopyKernel(DataTransfer transfer) : OrtKernelImpl{}, transfer_(std::move(transfer)) {
    ort_version_supported = api_version;
    Compute = [](OrtKernelImpl* self, OrtKernelContext* context) noexcept {
      const auto& kernel = static_cast<const CopyKernel&>(*self);
      return kernel.transfer_.api().guard([&] { kernel.compute(context); });
    };
    Release = [](OrtKernelImpl* self) noexcept {
      delete_unless_forked(static_cast<CopyKernel*>(self));
    };
  }

 private:
  void compute(OrtKernelContext* context) const {
    const Api api = transfer_.api();
    const OrtValue* from = nullptr;
    api.check(api->KernelContext_GetInput(context, 0, &from));
    const Shape shape = api.borrow(from).shape;
    OrtValue* to = nullptr;
    api.check(api->KernelContext_GetOutput(context, 0, shape.data(), shape.size(), &to));
    transfer_.copy(from, to);
  }

  DataTransfer transfer_;
};

}  // namespace

Owned<OrtKernelRegistry> register_copy_kernels(const char* provider, DataTransfer& transfer) {
  const auto create = [](void* state, const OrtKernelInfo*, OrtKernelImpl** kernel) {
    const auto& copied = *static_cast<const DataTransfer*>(state);
    return copied.api().guard([&] { *kernel = std::make_unique<CopyKernel>(copied).release(); });
  };
  const Api api = transfer.api();
  const OrtEpApi& ep = api.ep();
  OrtKernelRegistry* registry = nullptr;
  api.check(ep.CreateKernelRegistry(&registry));
  Owned<OrtKernelRegistry> owned_registry(registry, ep.ReleaseKernelRegistry);
  for (const bool from_host : {true, false}) {
    OrtKernelDefBuilder* builder = nullptr;
    api.check(ep.CreateKernelDefBuilder(&builder));
    const Owned<OrtKernelDefBuilder> owned_builder(builder, ep.ReleaseKernelDefBuilder);
    api.check(ep.KernelDefBuilder_SetOperatorType(builder,
                                                  from_host ? "MemcpyFromHost" : "MemcpyToHost"));
    api.check(ep.KernelDefBuilder_SetDomain(builder, ""));
    api.check(ep.KernelDefBuilder_SetSinceVersion(builder, 1, 1));
    api.check(ep.KernelDefBuilder_SetExecutionProvider(builder, provider));
    api.check(from_host ? ep.KernelDefBuilder_SetInputMemType(builder, 0, OrtMemTypeCPUInput)
                        : ep.KernelDefBuilder_SetOutputMemType(builder, 0, OrtMemTypeCPUOutput));
    OrtKernelDef* definition = nullptr;
    api.check(ep.KernelDefBuilder_Build(builder, &definition));
    const Owned<OrtKernelDef> owned_definition(definition, ep.ReleaseKernelDef);
    api.check(ep.KernelRegistry_AddKernel(registry, definition, create, &transfer));
  }
  return owned_registry;
}

}  // namespace embercl::ort
