// Layers that read or change a shape, or make a tensor from one.
#include <algorithm>

#include "plugin/readers/ir/translation.hpp"
#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

// OpenVINO leaves an axis whose extent is not 1, where ONNX fails.
ValueId squeeze(Translation& layer) {
  if (layer.input_count() < 2 || !layer.stored(1) || !layer.has_rank(0)) {
    return layer.add("Squeeze", layer.inputs());
  }
  Shape axes = layer.integers(1);
  if (axes.empty()) return layer.add("Squeeze", {layer.input(0)});
  for (int64_t& axis : axes) axis = layer.axis_of(0, axis);
  std::erase_if(axes, [&](int64_t axis) { return layer.extents(0)[axis] > 1; });
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes.empty() ? layer.input(0) : layer.add("Squeeze", {layer.input(0), layer.list(axes)});
}

// An axis may be named twice.
ValueId unsqueeze(Translation& layer) {
  if (!layer.stored(1)) return layer.add("Unsqueeze", layer.inputs());
  Shape axes = layer.integers(1);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return layer.add("Unsqueeze", {layer.input(0), layer.list(axes)});
}

ValueId broadcast_to_shape(Translation& layer) {
  ValueId value = layer.input(0);
  const std::string mode =
      layer.choose("mode", "numpy", {{"numpy", ""}, {"bidirectional", ""}, {"explicit", "mapped"}});
  if (mode == "mapped") {
    const Shape kept = layer.integers(2);
    const Shape length = layer.extents(1);
    if (length.size() != 1 || length[0] < 0 || length[0] > int64_t(limits::rank)) {
      refuse("the rank of its output must be known");
    }
    Shape added;
    for (int64_t axis = 0; axis < length[0]; ++axis) {
      if (std::ranges::count(kept, axis) == 0) added.push_back(axis);
    }
    value = layer.add("Unsqueeze", {value, layer.list(added)});
  }
  return layer.add("Expand", {value, layer.input(1)});
}

ValueId range_of_numbers(Translation& layer) {
  std::vector<ValueId> bounds = layer.inputs();
  if (layer.data.has("output_type")) {
    for (ValueId& bound : bounds) bound = layer.cast(bound, layer.data.type("output_type"));
  }
  return layer.add("Range", bounds);
}

ValueId eye(Translation& layer) {
  const ValueId rows = layer.add("Add", {layer.count_to(layer.as_list(0)), layer.as_list(2)});
  const ValueId ones = layer.add(
      "Equal", {layer.add("Unsqueeze", {rows, layer.list({1})}), layer.count_to(layer.as_list(1))});
  const ValueId matrix = layer.cast(ones, layer.data.type("output_type"));
  if (layer.input_count() < 4) return matrix;
  const ValueId batch = layer.join_lists({layer.as_list(3), layer.list({1, 1})});
  return layer.add("Expand", {matrix, batch});
}

}  // namespace

void add_shape_layers(TranslatorTable& table) {
  table["Identity"] = same_as("Identity");
  table["Unsqueeze"] = unsqueeze;
  table["Squeeze"] = squeeze;
  table["Broadcast"] = broadcast_to_shape;
  table["Range"] = range_of_numbers;
  table["Eye"] = eye;
  table["ShapeOf"] = [](Translation& layer) {
    const ValueId shape = layer.add("Shape", {layer.input(0)});
    const DataType type = layer.data.type("output_type", DataType::i64);
    return type == DataType::i64 ? shape : layer.cast(shape, type);
  };
  table["Reshape"] = [](Translation& layer) {
    return layer.add("Reshape", layer.inputs(),
                     {{"allowzero", int64_t(!layer.data.flag("special_zero"))}});
  };
}

}  // namespace embercl::ir
