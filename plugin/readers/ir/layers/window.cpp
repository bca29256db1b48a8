// Layers that move a window over spatial axes: convolution, pooling and resampling.
#include <algorithm>

#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {
namespace {

std::string padding_mode(const Translation& layer) {
  return layer.choose("auto_pad", "explicit",
                      {{"explicit", "NOTSET"},
                       {"notset", "NOTSET"},
                       {"", "NOTSET"},
                       {"valid", "VALID"},
                       {"same_upper", "SAME_UPPER"},
                       {"same_lower", "SAME_LOWER"}});
}

// With one item for each stride. Files leave out or leave empty what has its default.
Shape per_stride(const Translation& layer, std::string_view key, int64_t fallback) {
  const size_t rank = layer.data.integers("strides").size();
  if (rank == 0) fail(ErrorKind::invalid_model, "the attribute \"strides\" is missing");
  Shape values = layer.data.integers(key);
  if (values.empty()) values.assign(rank, fallback);
  if (values.size() != rank) {
    fail(ErrorKind::invalid_model, "\"{}\" has {} values, but needs {}", key, values.size(), rank);
  }
  return values;
}

Shape begins_then_ends(const Translation& layer) {
  Shape pads = per_stride(layer, "pads_begin", 0);
  for (const int64_t end : per_stride(layer, "pads_end", 0)) pads.push_back(end);
  return pads;
}

NodeAttributes window_steps(const Translation& layer) {
  return {{"strides", per_stride(layer, "strides", 1)},
          {"dilations", per_stride(layer, "dilations", 1)}};
}

NodeAttributes padded_window(const Translation& layer) {
  NodeAttributes attributes = window_steps(layer);
  if (const std::string mode = padding_mode(layer); mode != "NOTSET") {
    attributes["auto_pad"] = mode;
  } else {
    attributes["pads"] = begins_then_ends(layer);
  }
  return attributes;
}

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
  const ValueId pads = layer.add(
      "Concat", {none, layer.add("Neg", {before}), none, layer.add("Sub", {before, excess})},
      {{"axis", int64_t{0}}});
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

NodeAttributes pooling_window(const Translation& layer) {
  NodeAttributes attributes = padded_window(layer);
  attributes["kernel_shape"] = per_stride(layer, "kernel", 0);
  const std::string rounding = layer.choose(
      "rounding_type", "floor", {{"floor", "floor"}, {"ceil", "ceil"}, {"ceil_torch", "torch"}});
  const std::string mode = padding_mode(layer);
  if (rounding == "floor" || mode.starts_with("SAME")) return attributes;
  if (rounding == "torch") {
    attributes["ceil_mode"] = int64_t{1};
    return attributes;
  }
  // Unlike ONNX's, this rounding keeps a last window that starts in the padding.
  const Shape strides = per_stride(layer, "strides", 1);
  Shape pads = mode == "VALID" ? Shape(2 * strides.size(), 0) : begins_then_ends(layer);
  for (size_t i = 0; i < strides.size(); ++i) {
    int64_t& end = pads[strides.size() + i];
    end = checked_add(checked_add(end, strides[i]), -1);
  }
  attributes.erase("auto_pad");
  attributes["pads"] = pads;
  return attributes;
}

ValueId max_pool(Translation& layer) {
  const ValueId x = layer.input(0);
  if (!layer.reads_output(1)) return layer.add("MaxPool", {x}, pooling_window(layer));
  const std::vector<ValueId> outputs = layer.add_many(2, "MaxPool", {x}, pooling_window(layer));
  // Indices start again for each position in the axes before `axis`.
  const ValueId period = layer.add(
      "ReduceProd", {layer.add("Shape", {x}, {{"start", layer.data.integer("axis", 0)}})});
  layer.further_outputs[1] = layer.cast(layer.add("Mod", {outputs[1], period}),
                                        layer.data.type("index_element_type", DataType::i64));
  return outputs[0];
}

ValueId average_pool(Translation& layer) {
  NodeAttributes attributes = pooling_window(layer);
  const bool excludes =
      layer.data.flag(layer.data.has("exclude_pad") ? "exclude_pad" : "exclude-pad");
  attributes["count_include_pad"] = int64_t(!excludes);
  return layer.add("AveragePool", {layer.input(0)}, attributes);
}

// Each axis is folded into the output's extent and the window's.
Translator adaptive_pool(std::string reduction) {
  return [reduction = std::move(reduction)](Translation& layer) {
    const Shape wanted = layer.integers(1);
    const Shape extents = layer.extents(0);
    if (extents.size() != wanted.size() + 2) fail(ErrorKind::invalid_model, "the ranks differ");
    ValueId value = layer.input(0);
    Shape windows;
    for (size_t i = wanted.size(); i-- > 0;) {
      if (wanted[i] < 1 || (extents[i + 2] > 0 && extents[i + 2] % wanted[i] != 0)) {
        refuse("the output's extents must divide the input's");
      }
      value = layer.reshape_axis(value, int64_t(i) + 2, layer.list({wanted[i], -1}), value);
      windows.push_back(2 * int64_t(i) + 3);
    }
    return layer.add(reduction, {value, layer.list(windows)}, {{"keepdims", int64_t{0}}});
  };
}

// "simple" rounds down when it enlarges, and up when it shrinks.
std::string nearest_rounding(const Translation& layer, size_t scales, bool by_scales) {
  std::string mode = layer.data.word("nearest_mode", "round_prefer_floor");
  if (mode != "simple") return mode;
  const auto enlarges = [](int64_t scale) { return scale >= 1; };
  if (!by_scales || !std::ranges::all_of(layer.integers(scales), enlarges)) {
    refuse("nearest_mode=\"simple\" is supported only with scales of 1 or more");
  }
  return "floor";
}

ValueId interpolate(Translation& layer) {
  if (layer.version < 4) refuse("it is supported from opset 4 on");
  const std::string mode = layer.choose("mode", {},
                                        {{"nearest", "nearest"},
                                         {"linear", "linear"},
                                         {"linear_onnx", "linear"},
                                         {"cubic", "cubic"}});
  // The other modes ignore this attribute.
  if (layer.data.word("mode") == "linear" && layer.data.flag("antialias", false)) {
    refuse("antialias is not supported");
  }
  for (const char* key : {"pads_begin", "pads_end"}) {
    const Shape pads = layer.data.integers(key);
    if (std::ranges::count(pads, 0) != std::ssize(pads)) refuse("\"{}\" must be zeros", key);
  }
  // Before opset 11, it is given both the sizes and the scales.
  const size_t scales = layer.version < 11 ? 2 : 1;
  const bool by_scales =
      layer.choose("shape_calculation_mode", {}, {{"scales", "scales"}, {"sizes", ""}}) == "scales";
  NodeAttributes attributes{{"mode", mode},
                            {"coordinate_transformation_mode",
                             layer.data.word("coordinate_transformation_mode", "half_pixel")},
                            {"cubic_coeff_a", float(layer.data.real("cube_coeff", -0.75))}};
  if (mode == "nearest") attributes["nearest_mode"] = nearest_rounding(layer, scales, by_scales);
  if (layer.input_count() > scales + 1) attributes["axes"] = layer.integers(scales + 1);
  std::vector inputs{layer.input(0), no_value};
  if (by_scales) {
    inputs.push_back(layer.cast(layer.input(scales), DataType::f32));
  } else {
    inputs.insert(inputs.end(), {no_value, layer.as_list(1)});
  }
  return layer.add("Resize", inputs, attributes);
}

ValueId grid_sample(Translation& layer) {
  const std::string mode = layer.choose(
      "mode", "bilinear", {{"bilinear", "linear"}, {"bicubic", "cubic"}, {"nearest", "nearest"}});
  return layer.add("GridSample", layer.inputs(),
                   {{"mode", mode},
                    {"padding_mode", layer.data.word("padding_mode", "zeros")},
                    {"align_corners", int64_t(layer.data.flag("align_corners", false))}});
}

}  // namespace

void add_window_layers(TranslatorTable& table) {
  table["Convolution"] = convolution_layer(false);
  table["GroupConvolution"] = convolution_layer(true);
  table["ConvolutionBackpropData"] = transposed_convolution_layer(false);
  table["GroupConvolutionBackpropData"] = transposed_convolution_layer(true);
  table["MaxPool"] = max_pool;
  table["AvgPool"] = average_pool;
  table["AdaptiveAvgPool"] = adaptive_pool("ReduceMean");
  table["AdaptiveMaxPool"] = adaptive_pool("ReduceMax");
  table["Interpolate"] = interpolate;
  table["GridSample"] = grid_sample;
}

}  // namespace embercl::ir
