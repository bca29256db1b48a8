// The tensors and sequences that pass from one stage of a run to another.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plugin/runtime/device/device_heap.hpp"
#include "plugin/runtime/execution/heap_ports.hpp"

namespace embercl {

// Copies share the elements, which never change.
struct StagedTensor {
  Tensor tensor;
  bool is_in_heap = false;         // Its data is then an address there,
  std::optional<DeviceSpan> span;  // and with this it has none.
};

// Copies share the tensors, so that appending takes the same time at any length.
class Sequence {
 public:
  std::span<const StagedTensor> tensors() const { return std::span(*tensors_).first(length_); }

  Sequence with(StagedTensor tensor, size_t position) const;
  Sequence without(size_t position) const;

 private:
  std::shared_ptr<std::vector<StagedTensor>> tensors_ =
      std::make_shared<std::vector<StagedTensor>>();
  size_t length_ = 0;
};

// For one thread at a time. Its tensors must not outlive it.
class StagedMemory {
 public:
  explicit StagedMemory(std::shared_ptr<SharedContext> context);

  DeviceHeap& heap() { return heap_; }

  StagedTensor allocate(DataType type, Shape shape);
  // For a tensor that would else be copied to the device again and again.
  StagedTensor in_heap(const StagedTensor& value);
  Tensor on_host(const StagedTensor& value);
  // As the model's input of that index.
  PlacedInput place(const StagedTensor& value, const LoadedModel& model, size_t index);

  // With `stacks`, along a new axis. There is at least one tensor.
  StagedTensor concatenate(std::span<const StagedTensor> tensors, int64_t axis, bool stacks);
  std::vector<StagedTensor> split(const StagedTensor& whole, int axis, const Shape& extents);

 private:
  DeviceSpan on_device(const StagedTensor& value);
  // Copies each piece to or from its place in the whole, which has so many rows of them.
  void copy_pieces(const StagedTensor& whole, std::span<const StagedTensor> pieces, int64_t rows,
                   bool joins);

  std::shared_ptr<SharedContext> context_;
  cl::CommandQueue queue_;
  DeviceHeap heap_;
};

}  // namespace embercl
