// Layers that reduce a window of each channel.
#include <algorithm>
#include <limits>

#include "plugin/readers/ir/layers/window.hpp"

namespace embercl::ir {
namespace {

bool is_padded_to_fit(const Translation& layer) { return padding_mode(layer).starts_with("SAME"); }

std::string rounding_type(const Translation& layer) {
  return layer.choose("rounding_type", "floor",
                      {{"floor", "floor"}, {"ceil", "ceil"}, {"ceil_torch", "torch"}});
}

// How many elements a window spans, along each axis.
Shape reaches(const Translation& layer) {
  Shape spans = per_stride(layer, "kernel", 0);
  const Shape dilations = per_stride(layer, "dilations", 1);
  for (size_t i = 0; i < spans.size(); ++i) {
    spans[i] = checked_add(checked_multiply(checked_add(spans[i], -1), dilations[i]), 1);
  }
  return spans;
}

Shape given_pads(const Translation& layer) {
  return padding_mode(layer) == "NOTSET" ? begins_then_ends(layer)
                                         : Shape(2 * reaches(layer).size(), 0);
}

// Rounding up is written as more padding at the end. "ceil" keeps a last window that starts there,
// and "ceil_torch" does not.
Shape rounded_pads(const Translation& layer) {
  Shape pads = given_pads(layer);
  const std::string rounding = rounding_type(layer);
  if (rounding == "floor") return pads;
  const Shape strides = per_stride(layer, "strides", 1);
  const Shape spans = reaches(layer);
  for (size_t i = 0; i < spans.size(); ++i) {
    int64_t& end = pads[spans.size() + i];
    const int64_t past = checked_add(end, strides[i]);
    end = checked_add(rounding == "ceil" ? past : std::max(std::min(past, spans[i]), end), -1);
  }
  return pads;
}

NodeAttributes pooling_window(const Translation& layer) {
  NodeAttributes attributes = is_padded_to_fit(layer) ? padded_window(layer) : window_steps(layer);
  if (!is_padded_to_fit(layer)) attributes["pads"] = rounded_pads(layer);
  attributes["kernel_shape"] = per_stride(layer, "kernel", 0);
  return attributes;
}

// Whether rounding up can add a window that holds no element.
bool may_end_empty(const Translation& layer) {
  if (rounding_type(layer) != "ceil") return false;
  const Shape spans = reaches(layer);
  const Shape pads = rounded_pads(layer);
  for (size_t i = 0; i < spans.size(); ++i) {
    if (pads[spans.size() + i] >= spans[i]) return true;
  }
  return false;
}

// Under auto_pad, "ceil" adds an empty window where the others leave the last elements unread.
ValueId append_empty_windows(Translation& layer, ValueId pooled, ValueId filler = no_value) {
  if (!is_padded_to_fit(layer) || !may_end_empty(layer)) return pooled;
  const Shape spans = reaches(layer);
  const ValueId extents = layer.add("Shape", {layer.input(0)}, {{"start", int64_t{2}}});
  const ValueId past_last_start = layer.add("Mod", {layer.add("Sub", {extents, layer.index(1)}),
                                                    layer.list(per_stride(layer, "strides", 1))});
  const ValueId added =
      layer.cast(layer.add("GreaterOrEqual", {past_last_start, layer.list(spans)}), DataType::i64);
  const ValueId pads = layer.join_lists({layer.list(Shape(spans.size() + 4, 0)), added});
  return layer.add("Pad", {pooled, pads, filler});
}

// What OpenVINO gives for the maximum of no elements.
ValueId lowest_number(Translation& layer) {
  const DataType type = layer.type(0);
  if (!layer.holds_integers(0)) {
    return layer.number(type == DataType::f16 ? -65504 : std::numeric_limits<float>::lowest(),
                        layer.input(0));
  }
  const size_t unused_bits = 64 - 8 * type_size(type);
  return layer.cast(layer.index(is_unsigned(type) ? 0 : INT64_MIN >> unused_bits), type);
}

ValueId max_pool(Translation& layer) {
  const ValueId x = layer.input(0);
  const std::vector<ValueId> outputs =
      layer.add_many(layer.reads_output(1) ? 2 : 1, "MaxPool", {x}, pooling_window(layer));
  if (layer.reads_output(1)) {
    // Indices start again for each position in the axes before `axis`.
    const ValueId period = layer.add(
        "ReduceProd", {layer.add("Shape", {x}, {{"start", layer.data.integer("axis", 0)}})});
    const ValueId indices = append_empty_windows(layer, layer.add("Mod", {outputs[1], period}));
    layer.further_outputs[1] =
        layer.cast(indices, layer.data.type("index_element_type", DataType::i64));
  }
  if (!may_end_empty(layer)) return outputs[0];
  const ValueId lowest = lowest_number(layer);
  return append_empty_windows(layer, layer.add("Max", {outputs[0], lowest}), lowest);
}

// The padding that rounding adds is counted only where the layer has padding of its own.
ValueId average_pool(Translation& layer) {
  NodeAttributes attributes = pooling_window(layer);
  const bool excludes =
      layer.data.flag(layer.data.has("exclude_pad") ? "exclude_pad" : "exclude-pad");
  const Shape pads = given_pads(layer);
  const bool is_padded = is_padded_to_fit(layer) || pads != Shape(pads.size(), 0);
  attributes["count_include_pad"] = int64_t(!excludes && is_padded);
  const auto average = [&](ValueId x) { return layer.add("AveragePool", {x}, attributes); };
  return append_empty_windows(layer, layer.through_floats(average));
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

}  // namespace

void add_pooling_layers(TranslatorTable& table) {
  table["MaxPool"] = max_pool;
  table["AvgPool"] = average_pool;
  table["AdaptiveAvgPool"] = adaptive_pool("ReduceMean");
  table["AdaptiveMaxPool"] = adaptive_pool("ReduceMax");
}

}  // namespace embercl::ir
