// Layers that read an image between its pixels.
#include <algorithm>
#include <cmath>

#include "plugin/readers/ir/translation.hpp"
#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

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

bool are_whole_numbers(const std::optional<Tensor>& scales) {
  if (!scales || scales->count() > int64_t(limits::rank)) return false;
  for (int64_t i = 0; i < scales->count(); ++i) {
    if (scales->real_at(i) != std::floor(scales->real_at(i))) return false;
  }
  return true;
}

// OpenVINO adds a little to a scale before it rounds the new extent down, so that 13/22 of 22
// is 13. It also leaves alone an axis whose extent stays. Such axes are resized by their sizes, and
// the rest by their scales. A Resize that changes no axis costs nothing.
ValueId resize_by_scales(Translation& layer, ValueId x, size_t index,
                         const NodeAttributes& attributes) {
  const ValueId scales = layer.cast(layer.input(index), DataType::f32);
  const bool aligns = layer.data.word("coordinate_transformation_mode", "") == "align_corners";
  if (!aligns && are_whole_numbers(layer.stored(index))) {
    return layer.add("Resize", {x, no_value, scales}, attributes);
  }
  ValueId from = layer.add("Shape", {x});
  if (attributes.contains("axes")) from = layer.add("Gather", {from, layer.as_list(index + 1)});
  const auto scaled = [&](ValueId by) {
    return layer.cast(layer.add("Mul", {layer.cast(from, DataType::f32), by}), DataType::i64);
  };
  const ValueId one = layer.number(1, scales);
  const ValueId raised = layer.add("Add", {scales, layer.number(1e-6, scales)});
  const ValueId to = layer.add("Where", {layer.add("Equal", {scales, one}), from, scaled(raised)});
  // This mode takes its positions from the extents alone.
  if (aligns) return layer.add("Resize", {x, no_value, no_value, to}, attributes);
  const ValueId by_size =
      layer.add("Or", {layer.add("Greater", {to, scaled(scales)}), layer.add("Equal", {to, from})});
  const ValueId partly = layer.add(
      "Resize", {x, no_value, no_value, layer.add("Where", {by_size, to, from})}, attributes);
  return layer.add("Resize", {partly, no_value, layer.add("Where", {by_size, one, scales})},
                   attributes);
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
  const auto resize = [&](ValueId x) {
    if (by_scales) return resize_by_scales(layer, x, scales, attributes);
    return layer.add("Resize", {x, no_value, no_value, layer.as_list(1)}, attributes);
  };
  return mode == "nearest" ? resize(layer.input(0)) : layer.through_floats(resize);
}

ValueId grid_sample(Translation& layer) {
  const std::string mode = layer.choose(
      "mode", "bilinear", {{"bilinear", "linear"}, {"bicubic", "cubic"}, {"nearest", "nearest"}});
  return layer.add("GridSample", layer.inputs(),
                   {{"mode", mode},
                    {"padding_mode", layer.data.word("padding_mode", "zeros")},
                    {"align_corners", int64_t(layer.data.flag("align_corners", false))}});
}

ValueId roi_align(Translation& layer) {
  const std::string alignment = layer.data.word("aligned_mode", "asymmetric");
  const std::string mode = layer.choose("aligned_mode", "asymmetric",
                                        {{"asymmetric", "output_half_pixel"},
                                         {"half_pixel_for_nn", "half_pixel"},
                                         {"half_pixel", "half_pixel"}});
  ValueId boxes = layer.input(1);
  if (alignment == "half_pixel") boxes = layer.add("Add", {boxes, layer.number(0.5, boxes)});
  // OpenVINO's maximum is that of the samples, and ONNX's that of their terms.
  return layer.add("RoiAlign", {layer.input(0), boxes, layer.as_list(2)},
                   {{"coordinate_transformation_mode", mode},
                    {"mode", layer.choose("mode", {}, {{"avg", "avg"}})},
                    {"output_height", layer.data.integer("pooled_h")},
                    {"output_width", layer.data.integer("pooled_w")},
                    {"sampling_ratio", layer.data.integer("sampling_ratio")},
                    {"spatial_scale", float(layer.data.real("spatial_scale"))}});
}

}  // namespace

void add_resampling_layers(TranslatorTable& table) {
  table["Interpolate"] = interpolate;
  table["GridSample"] = grid_sample;
  table["ROIAlign"] = roi_align;
}

}  // namespace embercl::ir
