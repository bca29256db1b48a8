#include "plugin/runtime/execution/staged_values.hpp"

#include <array>

#include "base/scope_exit.hpp"
#include "plugin/ops/axes.hpp"
#include "plugin/ops/expect.hpp"
#include "plugin/runtime/execution/loaded_model.hpp"

namespace embercl {

Sequence Sequence::with(StagedTensor tensor, size_t position) const {
  Sequence longer = *this;
  if (position < tensors_->size()) {
    longer.tensors_ =
        std::make_shared<std::vector<StagedTensor>>(tensors().begin(), tensors().end());
  }
  longer.tensors_->insert(longer.tensors_->begin() + ptrdiff_t(position), std::move(tensor));
  ++longer.length_;
  return longer;
}

Sequence Sequence::without(size_t position) const {
  Sequence shorter = *this;
  if (position < --shorter.length_) {
    shorter.tensors_ =
        std::make_shared<std::vector<StagedTensor>>(tensors().begin(), tensors().end());
    shorter.tensors_->erase(shorter.tensors_->begin() + ptrdiff_t(position));
  }
  return shorter;
}

StagedMemory::StagedMemory(std::shared_ptr<SharedContext> context)
    : context_(std::move(context)), queue_(context_->new_queue()) {
  heap_.prefer(context_);
}

StagedTensor StagedMemory::allocate(DataType type, Shape shape) {
  Tensor tensor{type, std::move(shape)};
  if (const size_t bytes = tensor.byte_size(); bytes > 0) {
    tensor.data = heap_.allocate(bytes);
    tensor.owner = {tensor.data, [this](const std::byte* start) { heap_.free(start); }};
  }
  return {std::move(tensor), true};
}

StagedTensor StagedMemory::in_heap(const StagedTensor& value) {
  if (value.is_in_heap || value.span) return value;
  StagedTensor copy = allocate(value.tensor.type, value.tensor.shape);
  heap_.write(copy.tensor.data, value.tensor.data, value.tensor.byte_size());
  return copy;
}

Tensor StagedMemory::on_host(const StagedTensor& value) {
  if (!value.is_in_heap && !value.span) return value.tensor;
  std::vector<std::byte> bytes(value.tensor.byte_size());
  if (value.span) {
    enqueue_download(queue_(), bytes.data(), *value.span);
    check_cl(clFinish(queue_()), "copy a tensor from the device");
  } else {
    heap_.read(bytes.data(), value.tensor.data, bytes.size());
  }
  return Tensor::from_bytes(value.tensor.type, value.tensor.shape, std::move(bytes));
}

PlacedInput StagedMemory::place(const StagedTensor& value, const LoadedModel& model, size_t index) {
  if (value.is_in_heap) return place_input(heap_, value.tensor, model, index);
  if (value.span && !model.reads_input_values()[index]) return {nullptr, *value.span};
  const Tensor host = on_host(value);
  return {{host.owner, host.data}};
}

DeviceSpan StagedMemory::on_device(const StagedTensor& value) {
  return value.span ? *value.span
                    : heap_.on_device(value.tensor.data, value.tensor.byte_size(), context_);
}

void StagedMemory::copy_pieces(const StagedTensor& whole, std::span<const StagedTensor> pieces,
                               int64_t rows, bool joins) {
  if (whole.tensor.byte_size() == 0) return;
  if (has_four_bits(whole.tensor.type))
    fail(ErrorKind::unsupported, "tensors of four bits cannot be joined or split");
  std::vector<StagedTensor> held{in_heap(whole)};
  const ScopeExit finish([&] { clFinish(queue_()); });
  const DeviceSpan all = on_device(held.front());
  size_t column = 0;
  for (const StagedTensor& piece : pieces) {
    const size_t width = piece.tensor.byte_size() / rows;
    if (width == 0) continue;
    const DeviceSpan own = on_device(held.emplace_back(in_heap(piece)));
    struct Side {
      cl_mem buffer;
      std::array<size_t, 3> origin;
      size_t pitch;
    };
    Side from{all.buffer, {all.offset + column}, all.bytes / rows};
    Side to{own.buffer, {own.offset}, width};
    if (joins) std::swap(from, to);
    const std::array<size_t, 3> region{width, size_t(rows), 1};
    check_cl(clEnqueueCopyBufferRect(queue_(), from.buffer, to.buffer, from.origin.data(),
                                     to.origin.data(), region.data(), from.pitch, 0, to.pitch, 0, 0,
                                     nullptr, nullptr),
             "copy a tensor on the device");
    column += width;
  }
  check_cl(clFinish(queue_()), "copy a tensor on the device");
}

StagedTensor StagedMemory::concatenate(std::span<const StagedTensor> tensors, int64_t axis,
                                       bool stacks) {
  const Tensor& first = tensors.front().tensor;
  const int place = resolve_axis(axis, int(first.shape.size()) + stacks);
  Shape shape = first.shape;
  if (stacks) shape.insert(shape.begin() + place, 0);
  shape[place] = 0;
  for (const StagedTensor& piece : tensors) {
    Shape others = piece.tensor.shape;
    if (!stacks && others.size() == shape.size()) others[place] = first.shape[place];
    expect(piece.tensor.type == first.type && others == first.shape,
           "it cannot join {} of shape {} to {} of shape {}", type_name(piece.tensor.type),
           shape_text(piece.tensor.shape), type_name(first.type), shape_text(first.shape));
    shape[place] += stacks ? 1 : piece.tensor.shape[place];
  }
  StagedTensor whole = allocate(first.type, shape);
  copy_pieces(whole, tensors, element_count(std::span(shape).first(place)), true);
  return whole;
}

std::vector<StagedTensor> StagedMemory::split(const StagedTensor& whole, int axis,
                                              const Shape& extents) {
  std::vector<StagedTensor> pieces;
  Shape shape = whole.tensor.shape;
  for (const int64_t extent : extents) {
    shape[axis] = extent;
    pieces.push_back(allocate(whole.tensor.type, shape));
  }
  copy_pieces(whole, pieces, element_count(std::span(shape).first(axis)), false);
  return pieces;
}

}  // namespace embercl
