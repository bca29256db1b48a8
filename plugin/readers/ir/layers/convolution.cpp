// Convolutions: plain, grouped, transposed and deformable, and Col2Im.
#include <algorithm>

#include "plugin/readers/ir/layers/window.hpp"

namespace embercl::ir {
namespace {

// Grouped weights have the groups as an axis of their own, which ONNX merges with the next.
ValueId convolution_weights(Translation& layer, bool is_grouped, NodeAttributes& attributes) {
  if (!is_grouped) return layer.input(1);
  Shape shape = layer.extents(1);
  if (shape.size() < 4 || std::ranges::count(shape, -1) > 0) {
    refuse("the shape of its weights must be known");
  }
  attributes["group"] = shape[0];
  shape.erase(shape.begin());
  shape[0] = -1;
  return layer.add("Reshape", {layer.input(1), layer.list(shape)});
}

Translator convolution_layer(bool is_grouped) {
  return [is_grouped](Translation& layer) {
    NodeAttributes attributes = padded_window(layer);
    const ValueId weights = convolution_weights(layer, is_grouped, attributes);
    return layer.add("Conv", {layer.input(0), weights}, attributes);
  };
}

// Cuts or extends the unpadded result of a transposed convolution to the extents in input 2.
ValueId fit_output(Translation& layer, ValueId whole) {
  const ValueId zero = layer.index(0);
  const ValueId excess =
      layer.add("Sub", {layer.add("Shape", {whole}, {{"start", int64_t{2}}}), layer.as_list(2)});
  const std::string mode = padding_mode(layer);
  ValueId before = layer.list(per_stride(layer, mode == "NOTSET" ? "pads_begin" : "", 0));
  if (mode.starts_with("SAME")) {
    const ValueId odd = layer.index(mode == "SAME_UPPER" ? 1 : 0);
    before = layer.add("Div",
                       {layer.add("Add", {layer.add("Max", {excess, zero}), odd}), layer.index(2)});
  }
  const ValueId none = layer.list({0, 0});
  const ValueId pads = layer.join_lists(
      {none, layer.add("Neg", {before}), none, layer.add("Sub", {before, excess})});
  return layer.add("Pad", {whole, pads});
}

Translator transposed_convolution_layer(bool is_grouped) {
  return [is_grouped](Translation& layer) {
    const bool has_extents = layer.input_count() > 2;
    NodeAttributes attributes = window_steps(layer);
    attributes["output_padding"] = per_stride(layer, "output_padding", 0);
    if (!has_extents && padding_mode(layer) == "NOTSET") {
      attributes["pads"] = begins_then_ends(layer);
    }
    const ValueId weights = convolution_weights(layer, is_grouped, attributes);
    const ValueId result = layer.add("ConvTranspose", {layer.input(0), weights}, attributes);
    return has_extents ? fit_output(layer, result) : result;
  };
}

ValueId deformable_convolution(Translation& layer) {
  // Without it, a sample just past the last pixel repeats that, and one before the first is zero.
  if (!layer.data.flag("bilinear_interpolation_pad", false))
    refuse("it is supported only with bilinear_interpolation_pad");
  const std::string mode = padding_mode(layer);
  if (mode.starts_with("SAME"))
    refuse("auto_pad=\"{}\" is not supported", layer.data.word("auto_pad"));
  NodeAttributes attributes = window_steps(layer);
  if (mode == "NOTSET") attributes["pads"] = begins_then_ends(layer);
  attributes["group"] = layer.data.integer("group", 1);
  attributes["offset_group"] = layer.data.integer("deformable_group", 1);
  return layer.add("DeformConv",
                   {layer.input(0), layer.input(2), layer.input(1), no_value,
                    layer.input_count() > 3 ? layer.input(3) : no_value},
                   attributes);
}

ValueId columns_to_image(Translation& layer) {
  const bool has_batch = layer.rank(0) > 2;
  const ValueId columns =
      has_batch ? layer.input(0) : layer.add("Unsqueeze", {layer.input(0), layer.list({0})});
  NodeAttributes attributes = window_steps(layer);
  attributes["pads"] = begins_then_ends(layer);
  const ValueId images =
      layer.add("Col2Im", {columns, layer.as_list(1), layer.as_list(2)}, attributes);
  return has_batch ? images : layer.add("Squeeze", {images, layer.list({0})});
}

}  // namespace

void add_convolution_layers(TranslatorTable& table) {
  table["Convolution"] = convolution_layer(false);
  table["GroupConvolution"] = convolution_layer(true);
  table["ConvolutionBackpropData"] = transposed_convolution_layer(false);
  table["GroupConvolutionBackpropData"] = transposed_convolution_layer(true);
  table["DeformableConvolution"] = deformable_convolution;
  table["Col2Im"] = columns_to_image;
}

}  // namespace embercl::ir
