// Layers whose outputs are as long as their inputs' values make them.
#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {
namespace {

ValueId non_zero(Translation& layer) {
  return layer.cast(layer.add("NonZero", {layer.input(0)}),
                    layer.data.type("output_type", DataType::i64));
}

ValueId unique(Translation& layer) {
  NodeAttributes attributes{{"sorted", int64_t{layer.data.flag("sorted", true)}}};
  if (layer.input_count() > 1) attributes["axis"] = layer.integer(1);
  const std::vector<ValueId> found = layer.add_many(4, "Unique", {layer.input(0)}, attributes);
  for (size_t i = 1; i < found.size(); ++i) {
    const char* key = i < 3 ? "index_element_type" : "count_element_type";
    if (layer.reads_output(i))
      layer.further_outputs[i] = layer.cast(found[i], layer.data.type(key, DataType::i64));
  }
  return found[0];
}

// The rows of batch, class and box, in ONNX's order.
ValueId selected_boxes(Translation& layer) {
  const auto setting = [&](size_t index, DataType type) {
    return layer.cast(index < layer.input_count() ? layer.input(index) : layer.index(0), type);
  };
  // OpenVINO also drops a box whose overlap equals the threshold. So at 0 only one is left, and any
  // other threshold becomes the float before it.
  const ValueId overlap = setting(3, DataType::f32);
  const ValueId zero = layer.number(0, overlap);
  const ValueId below = layer.add("Mul", {overlap, layer.number(1 - 0x1p-24, overlap)});
  const ValueId most = setting(2, DataType::i64);
  const ValueId limit = layer.add("Where", {layer.add("Greater", {overlap, zero}), most,
                                            layer.add("Min", {most, layer.index(1)})});
  const bool is_centred =
      layer.choose("box_encoding", "corner", {{"corner", ""}, {"center", "center"}}) == "center";
  return layer.add(
      "NonMaxSuppression",
      {layer.input(0), layer.input(1), limit,
       layer.add("Clip", {below, zero, layer.number(1, overlap)}), setting(4, DataType::f32)},
      {{"center_point_box", int64_t{is_centred}}});
}

ValueId non_max_suppression(Translation& layer) {
  if (layer.input_count() > 5) {
    const std::optional<Tensor>& sigma = layer.stored(5);
    if (!sigma || sigma->count() != 1 || sigma->real_at(0) != 0)
      refuse("a soft_nms_sigma other than a constant 0 is not supported");
  }
  ValueId rows = selected_boxes(layer);
  const auto scores = [&] { return layer.add("GatherND", {layer.input(1), rows}); };
  const ValueId count = layer.add("Shape", {rows}, {{"end", int64_t{1}}});
  if (layer.data.flag("sort_result_descending", true))
    rows = layer.add("Gather", {rows, layer.add_many(2, "TopK", {scores(), count})[1]});
  const DataType type = layer.data.type("output_type", DataType::i64);
  if (layer.reads_output(1)) {
    const ValueId last = layer.list({1});
    const ValueId owners = layer.add("Slice", {rows, layer.list({0}), layer.list({2}), last});
    const ValueId column = layer.add("Unsqueeze", {layer.cast(scores(), DataType::f32), last});
    layer.further_outputs[1] =
        layer.add("Concat", {layer.cast(owners, DataType::f32), column}, {{"axis", int64_t{1}}});
  }
  if (layer.reads_output(2)) layer.further_outputs[2] = layer.cast(count, type);
  return layer.cast(rows, type);
}

}  // namespace

void add_selection_layers(TranslatorTable& table) {
  table["NonZero"] = non_zero;
  table["Unique"] = unique;
  table["NonMaxSuppression"] = non_max_suppression;
}

}  // namespace embercl::ir
