// One selector for each kernel family, and what they share.
#pragma once

#include "kernel_selector/devices/profile.hpp"
#include "kernel_selector/families/selection.hpp"
#include "kernel_selector/writer/kernel_writer.hpp"

namespace embercl {

Selection select_for(const Map& map, const Primitive& primitive, const Target& target);
Selection select_for_maps(std::span<const Primitive> maps, const Target& target);
Selection select_for(const MatMul& matmul, const Primitive& primitive, const Target& target);
Selection select_for(const CompressedMatMul& matmul, const Primitive& primitive,
                     const Target& target);
std::vector<Selection> select_for(const Convolution& convolution, const Primitive& primitive,
                                  const Target& target);
Selection select_for_narrow(const Window& window, const Primitive& primitive, const Target& target);
Selection select_for(const ByteProduct& product, const Primitive& primitive, const Target& target);
Selection select_for(const Depthwise& depthwise, const Primitive& primitive, const Target& target);
Selection select_for(const Pool& pool, const Primitive& primitive, const Target& target);
Selection select_for(const Reduce& reduce, const Primitive& primitive, const Target& target);
Selection select_for(const Normalize& normalize, const Primitive& primitive, const Target& target);
Selection select_for(const Moments& moments, const Primitive& primitive, const Target& target);
Selection select_for(const Attention& attention, const Primitive& primitive, const Target& target);
Selection select_for(const Append& append, const Primitive& primitive, const Target& target);
Selection select_for_appends(std::span<const Primitive> appends, const Target& target);
Selection select_for_appending(std::span<const Primitive> appends, const Primitive& attention,
                               const Target& target);
Selection select_for(const Scan& scan, const Primitive& primitive, const Target& target);
Selection select_for(const Sort& sort, const Primitive& primitive, const Target& target);
Selection select_for(const SortSlices& sort, const Primitive& primitive, const Target& target);
Selection select_for(const Compact& compact, const Primitive& primitive, const Target& target);
Selection select_for(const Suppress& suppress, const Primitive& primitive, const Target& target);
Selection select_for(const Scatter& scatter, const Primitive& primitive, const Target& target);
Selection select_for(const Recurrence& recurrence, const Primitive& primitive,
                     const Target& target);
Selection select_for(const LinearAttention& attention, const Primitive& primitive,
                     const Target& target);
Selection select_for(const Fourier& fourier, const Primitive& primitive, const Target& target);
Selection select_for(const BoxPool& pool, const Primitive& primitive, const Target& target);

// A power of two that the device allows, at most `wanted`.
int64_t group_size_for(const DeviceFacts& device, int64_t wanted = 256);

// How many elements of the type fill the 16 bytes that a GPU loads at once, but at least four.
int natural_width(DataType type);

// Defines first_new_row(entry) and, for each of keys and values that there is, a source and a tail
// whose names start with "key_" or "value_". They take an index of all new elements, and an entry
// and an index within it.
void write_appends(KernelWriter& kernel, std::span<const Primitive> appends);

// Passes the window and the extents and strides that window.cl reads. Both views end in
// [images, depth, height, width, channels].
void write_window(KernelWriter& kernel, const Window& window, const View& input,
                  const View& output);

}  // namespace embercl
