// The attributes that convolution and pooling share.
#pragma once

#include "plugin/ops/lowering.hpp"

namespace embercl {

struct WindowGeometry {
  Window window;
  Extents output;  // Depth, height, width.
};

// One value for each of `rank` axes, or `fallback` for all.
Shape per_axis(const Lowering& op, std::string_view attribute, size_t rank, int64_t fallback);

// Reads strides, dilations, pads, auto_pad and ceil_mode, for an input [images, channels, ...]. A
// window that is larger than the padded input gives one output or none, as in ONNX Runtime.
WindowGeometry pooling_geometry(const Lowering& op, const View& input, const Shape& kernel);

// The same for a convolution, whose window must fit.
WindowGeometry window_geometry(const Lowering& op, const View& input, const Shape& kernel);

// The same for ConvTranspose, with output_padding and output_shape.
WindowGeometry transposed_window_geometry(const Lowering& op, const View& input,
                                          const Shape& kernel);

// Between [images, channels, 1 to 3 axes] and [images, depth, height, width, channels].
View to_channels_last(const View& view);
View from_channels_last(const View& view, int rank);

// For `Operator::check`: refuses what `window_limits` says, as far as the model shows it.
std::string check_window_rank(const Node& node, const Graph& graph);
inline constexpr std::string_view window_limits =
    "At most three spatial axes. No negative pads, and no window attribute above 2^24";

}  // namespace embercl
