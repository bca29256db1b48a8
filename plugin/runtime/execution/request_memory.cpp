#include "plugin/runtime/execution/request_memory.hpp"

namespace embercl {
namespace {

void check_room(const Value& port, uint64_t bytes, uint64_t needed) {
  if (bytes < needed) {
    fail(ErrorKind::invalid_argument, "the buffer for \"{}\" has {} bytes, but needs {}", port.name,
         bytes, needed);
  }
}

// A device that shares the host's memory works on a CL_MEM_USE_HOST_PTR buffer where it lies, and
// kernels load vectors that must be aligned to their size.
void check_alignment(const Value& port, cl_mem buffer, const Device& device) {
  constexpr uintptr_t alignment = 64;
  if (!device.facts.is_cpu && !device.shares_host_memory) return;
  void* address = nullptr;
  check_cl(clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof(address), &address, nullptr),
           "query the buffer");
  if (const uintptr_t excess = reinterpret_cast<uintptr_t>(address) % alignment; excess != 0) {
    fail(ErrorKind::invalid_argument,
         "the buffer for \"{0}\" uses host memory that starts {1} bytes past a multiple of {2}. "
         "Align that memory to {2} bytes, or create the buffer without CL_MEM_USE_HOST_PTR",
         port.name, excess, alignment);
  }
}

}  // namespace

RequestMemory::RequestMemory(const LoadedModel& model, const cl::CommandQueue& queue)
    : model_(model),
      exact_(!model.target().share_memory),
      inputs_(model.context(), queue, "the inputs", exact_),
      outputs_(model.context(), queue, "the outputs", exact_),
      input_buffers_(model.inputs().size()),
      output_buffers_(model.outputs().size()) {
  model.weights().list_placements(placements_.weight);
}

void RequestMemory::set_input_buffer(size_t index, cl_mem buffer, uint64_t bytes) {
  set_buffer(input_buffers_[index], buffer, model_.inputs()[index], bytes);
}

void RequestMemory::set_output_buffer(size_t index, cl_mem buffer) {
  set_buffer(output_buffers_[index], buffer, model_.outputs()[index], 0);
}

void RequestMemory::set_buffer(ForeignBuffer& slot, cl_mem buffer, const Value& port,
                               uint64_t needed) {
  size_t bytes = 0;
  if (buffer != nullptr) {
    cl_context context = nullptr;
    check_cl(clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(void*), &context, nullptr),
             "query the buffer");
    if (context != model_.context().handle()) {
      fail(ErrorKind::invalid_argument,
           "the buffer for \"{}\" is not of the model's context. Give its context to the core "
           "before compiling",
           port.name);
    }
    check_cl(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(bytes), &bytes, nullptr),
             "query the buffer");
    check_room(port, bytes, needed);
    check_alignment(port, buffer, model_.context().device());
  }
  if (slot.buffer() == buffer) return;
  slot = {cl::Buffer(buffer, /*retainObject=*/true), bytes};
  ++version_;
}

void RequestMemory::arrange_inputs(const Plan& plan, std::span<const Tensor> inputs) {
  sizes_.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool copied = plan.inputs.at(i).on_device && input_buffer(i) == nullptr;
    sizes_.push_back(copied ? inputs[i].byte_size() : 0);
  }
  if (inputs_.arrange(sizes_)) ++version_;
}

bool RequestMemory::arrange_results(const BoundPlan& bound, ArenaLayout& arena, bool is_new_shape) {
  const Plan& plan = bound.plan();
  sizes_.assign(1, plan.status_bytes());
  for (size_t i = 0; i < output_buffers_.size(); ++i) {
    const PlanOutput& output = plan.outputs.at(i);
    int64_t count = 1;
    for (const Size extent : output.shape)
      count = checked_multiply(count, extent.at(bound.values()));
    const int64_t bytes = byte_size(output.type, count);
    const bool foreign = output_buffer(i) != nullptr;
    if (foreign) check_room(model_.outputs()[i], output_buffers_[i].bytes, bytes);
    sizes_.push_back(foreign || !output.on_device() ? 0 : bytes);
  }
  const bool has_new_outputs = outputs_.arrange(sizes_);

  const ArenaLayout::Change change = arena.fit(plan, bound.values(), is_new_shape);
  const bool is_lost =
      arena_.reserve(model_.context(), arena.layout().blocks,
                     exact_ || change == ArenaLayout::Change::shrunk, "the activations") ||
      change != ArenaLayout::Change::none;
  if (is_lost || has_new_outputs) ++version_;

  const auto list_ports = [](const std::vector<ForeignBuffer>& foreign, const Transfers& own,
                             size_t first, std::vector<Placement>& blocks) {
    blocks.clear();
    for (size_t i = 0; i < foreign.size(); ++i) {
      cl_mem buffer = foreign[i].buffer();
      blocks.push_back(buffer != nullptr ? Placement{buffer} : own.placement(first + i));
    }
  };
  list_ports(input_buffers_, inputs_, 0, placements_.input);
  list_ports(output_buffers_, outputs_, 1, placements_.output);
  placements_.status = outputs_.placement(0);
  arena_.list_placements(placements_.arena);
  placements_.arena_layout = &arena.layout();
  return is_lost || (has_new_outputs && plan.status_bytes() > 0);
}

void RequestMemory::release() {
  inputs_.release();
  outputs_.release();
  arena_ = {};
  ++version_;
}

uint64_t RequestMemory::device_bytes() const {
  return inputs_.device_bytes() + outputs_.device_bytes() + arena_.bytes();
}

}  // namespace embercl
