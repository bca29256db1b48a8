// Convolution on views, for the operators that come down to one.
#pragma once

#include "plugin/ops/window_geometry.hpp"

namespace embercl {

// Puts the node's groups before the shape of its weights, and divides the first extent by them.
// It pins that shape.
Shape split_groups(const Lowering& op, const View& weights);
// The window of weights whose groups are split. It must agree with the node's.
Shape kernel_of(const Lowering& op, const Shape& weight_shape);

// These two take the shape of weights whose groups are split.
bool is_depthwise(const Shape& weight_shape);
void expect_channels(const View& input, const Shape& weight_shape);

// [groups, images, depth, height, width, channels of a group], from channels-last.
View groups_first(const View& pixels, int64_t groups);

// Rearranges weights [groups, outputs of a group, inputs of a group, 1 to 3 axes] for `convolve`.
View pack_convolution(Builder& builder, const View& weights);

// Convolves [images, channels, 1 to 3 axes]. `weight_shape` is that of the view that was packed.
// The result is channels-last in memory.
View convolve(Builder& builder, const View& input, const View& packed, const Shape& weight_shape,
              const WindowGeometry& geometry);

// Adds input `index` of the node, if it has one, to each channel.
View add_channel_bias(Lowering& op, const View& output, size_t index);

}  // namespace embercl
