// One selector for each kernel family, and what they share.
#pragma once

#include "kernel_selector/families/selection.hpp"
#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

Selection select_for(const Map& map, const Primitive& primitive, const Target& target);
Selection select_for(const MatMul& matmul, const Primitive& primitive, const Target& target);
Selection select_for(const Convolution& convolution, const Primitive& primitive,
                     const Target& target);
Selection select_for(const Depthwise& depthwise, const Primitive& primitive, const Target& target);
Selection select_for(const Pool& pool, const Primitive& primitive, const Target& target);
Selection select_for(const Reduce& reduce, const Primitive& primitive, const Target& target);
Selection select_for(const Normalize& normalize, const Primitive& primitive, const Target& target);
Selection select_for(const Attention& attention, const Primitive& primitive, const Target& target);
Selection select_for(const Scan& scan, const Primitive& primitive, const Target& target);
Selection select_for(const Sort& sort, const Primitive& primitive, const Target& target);
Selection select_for(const Scatter& scatter, const Primitive& primitive, const Target& target);

// A power of two that the device allows, at most `on_gpu`.
int64_t group_size_for(const DeviceFacts& device, int64_t on_gpu = 256);

// How many elements of the type fill the 16 bytes that a GPU loads at once, but at least four.
int natural_width(DataType type);

// Starts a selection among `candidates`, of which the first is the default, and returns the index
// of the one to use: the tuning table's, if it names one of them.
size_t choose_name(Selection& selection, std::string problem, std::vector<std::string> candidates,
                   const Target& target);

// The same among variants that have a `name()`.
template <class Variant>
Variant choose_variant(Selection& selection, std::string problem,
                       const std::vector<Variant>& candidates, const Target& target) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Variant& candidate : candidates) names.push_back(candidate.name());
  return candidates[choose_name(selection, std::move(problem), std::move(names), target)];
}

// Passes the window and the extents and strides that window.cl reads. Both views end in
// [images, depth, height, width, channels].
void write_window(KernelWriter& kernel, const Window& window, const View& input,
                  const View& output);

}  // namespace embercl
