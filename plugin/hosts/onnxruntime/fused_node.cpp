#include "plugin/hosts/onnxruntime/fused_node.hpp"

#include <algorithm>
#include <unordered_map>

#include "plugin/hosts/onnxruntime/graph_import.hpp"
#include "plugin/runtime/execution/loaded_model.hpp"
#include "plugin/runtime/execution/request.hpp"

namespace embercl::ort {
namespace {

// The host orders a fused node's inputs as it likes, so they are matched by name.
std::vector<size_t> find_input_slots(Api api, const Graph& graph, const OrtNode* node) {
  std::unordered_map<std::string, size_t> offered;
  const auto inputs = api.list(api->Node_GetNumInputs, api->Node_GetInputs, node);
  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (inputs[slot] != nullptr) offered.emplace(api.name(inputs[slot]), slot);
  }
  std::vector<size_t> slots;
  for (const ValueId input : graph.inputs) {
    const std::string& name = graph.values[input].name;
    const auto found = offered.find(name);
    if (found == offered.end()) {
      fail(ErrorKind::internal, "ONNX Runtime does not pass \"{}\" to the nodes that read it",
           name);
    }
    slots.push_back(found->second);
  }
  return slots;
}

// The host rewrites and partitions the graph, so only a warm-up through it is sure to match.
template <class Work>
auto with_advice_on_a_miss(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cache_miss) throw;
    fail(error.kind(), "{}. Under ONNX Runtime, warm with `embercl warm MODEL --host onnxruntime`",
         error.what());
  }
}

}  // namespace

std::unique_ptr<FusedNode> FusedNode::compile(Api api, std::shared_ptr<Runtime> runtime,
                                              std::shared_ptr<DeviceHeap> heap,
                                              const OrtGraph* graph, const OrtNode* node) {
  const auto nodes = api.list(api->Graph_GetNumNodes, api->Graph_GetNodes, graph);
  const auto outputs = api.list(api->Node_GetNumOutputs, api->Node_GetOutputs, node);
  Graph imported = import_graph(api, nodes, outputs).graph;
  std::vector<size_t> slots = find_input_slots(api, imported, node);
  return with_advice_on_a_miss([&] {
    return std::make_unique<FusedNode>(
        api, Model(std::move(runtime), std::move(imported), {.declared_shapes_are_hints = true}),
        std::move(heap), std::move(slots));
  });
}

FusedNode::FusedNode(Api api, Model model, std::shared_ptr<DeviceHeap> heap,
                     std::vector<size_t> input_slots)
    : OrtNodeComputeInfo{},
      api_(api),
      model_(std::move(model)),
      heap_(std::move(heap)),
      input_slots_(std::move(input_slots)) {
  ort_version_supported = api_version;
  if (heap_) heap_->prefer(model_.loaded()->runtime().context());
  for (size_t i = 0; i < model_.outputs().size(); ++i)
    host_uses_.push_back(std::make_shared<std::atomic<bool>>());
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = self;
    return nullptr;
  };
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    const auto& node = static_cast<const FusedNode&>(*self);
    return node.api_.guard([&] { with_advice_on_a_miss([&] { node.compute(context); }); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

void FusedNode::compute(OrtKernelContext* context) const {
  std::vector<Tensor> inputs;
  inputs.reserve(input_slots_.size());
  for (const size_t slot : input_slots_) {
    const OrtValue* value = nullptr;
    api_.check(api_->KernelContext_GetInput(context, slot, &value));
    if (value == nullptr) {
      fail(ErrorKind::invalid_argument, "the input \"{}\" is missing",
           model_.inputs()[inputs.size()].name);
    }
    inputs.push_back(api_.borrow(value));
  }
  const Model::OutputAllocator allocate = [&](size_t index, DataType type, const Shape& shape) {
    // The host sizes the memory by the type that it inferred.
    if (const Value& declared = model_.outputs()[index]; type != declared.type) {
      fail(ErrorKind::internal, "\"{}\" was computed as {}, but ONNX Runtime expects {}",
           declared.name, type_name(type), type_name(declared.type));
    }
    OrtValue* value = nullptr;
    api_.check(api_->KernelContext_GetOutput(context, index, shape.data(), shape.size(), &value));
    return api_.memory_of(value);
  };
  if (heap_) {
    model_.with_request([&](Request& request) { run_on_heap(request, inputs, allocate); });
  } else {
    model_.run(inputs, allocate);
  }
}

void FusedNode::run_on_heap(Request& request, std::span<Tensor> inputs,
                            const Model::OutputAllocator& allocate) const {
  const LoadedModel& model = *request.model();
  const DeviceHeap::ContextPointer context = model.runtime().context();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& input = inputs[i];
    const size_t bytes = input.byte_size();
    if (bytes > 0) input.owner = heap_->small_on_host(input.data, bytes);
    if (!input.owner && model.reads_input_values()[i]) {
      const auto copy = std::make_shared<std::vector<std::byte>>(bytes);
      heap_->read(copy->data(), input.data, bytes);
      input.owner = {copy, copy->data()};
    }
    if (input.owner) {
      request.set_input(i, input.type, input.shape, input.owner.get());
    } else {
      request.set_input_span(i, input.type, input.shape,
                             heap_->on_device(input.data, bytes, context));
    }
  }
  request.prepare();
  // What the host read last time comes back with the run, and so needs no wait of its own.
  std::vector<std::pair<size_t, std::byte*>> for_host;
  for (size_t i = 0; i < model.outputs().size(); ++i) {
    const Tensor& output = request.output(i);
    auto* address = static_cast<std::byte*>(allocate(i, output.type, output.shape));
    const uint64_t bytes = output.byte_size();
    if (*host_uses_[i] && bytes <= DeviceHeap::largest_host_output &&
        std::ranges::count(inputs, address, &Tensor::data) == 0) {
      request.set_output_buffer(i, nullptr);
      for_host.emplace_back(i, address);
    } else {
      request.set_output_span(i, heap_->for_output(address, bytes, context, host_uses_[i]));
    }
  }
  request.run();
  for (const auto& [i, address] : for_host)
    heap_->store_output(address, request.output(i).data, request.output(i).byte_size(),
                        host_uses_[i]);
}

}  // namespace embercl::ort
