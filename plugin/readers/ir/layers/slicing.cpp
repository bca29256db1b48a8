// Layers that take every so many elements between two ends.
#include "plugin/readers/ir/translation.hpp"
#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

// ONNX Runtime's Slice takes the largest integer for "no end" also when it goes back, and so does
// ours. OpenVINO's then gives nothing.
ValueId given_ends(Translation& layer) {
  return layer.add("Min", {layer.as_list(2), layer.index(INT32_MAX - 1)});
}

ValueId plain_slice(Translation& layer) {
  const ValueId axes = layer.input_count() > 4 ? layer.input(4) : no_value;
  return layer.add("Slice",
                   {layer.input(0), layer.input(1), given_ends(layer), axes, layer.input(3)});
}

// What each entry of a StridedSlice stands for. Axes after an ellipsis count from the end.
struct SliceEntries {
  Shape positions;  // Of the entries that cut an axis. The next four have one item for each.
  Shape axes;
  Shape is_open_begin;
  Shape is_open_end;
  Shape is_index;
  Shape dropped_axes;
  Shape new_axes;
};

SliceEntries read_slice_entries(const Translation& layer) {
  const Shape length = layer.extents(1);
  if (length.size() != 1 || length[0] < 0 || length[0] > int64_t(limits::rank)) {
    refuse("the length of input 1 must be known");
  }
  const auto mask = [&](std::string_view key) {
    Shape bits = layer.data.integers(key);
    bits.resize(length[0]);
    return bits;
  };
  const Shape begin = mask("begin_mask");
  const Shape end = mask("end_mask");
  const Shape is_new = mask("new_axis_mask");
  const Shape shrinks = mask("shrink_axis_mask");
  const Shape is_ellipsis = mask("ellipsis_mask");

  SliceEntries entries;
  int64_t input_axis = 0;
  int64_t output_axis = 0;
  for (int64_t i = 0; i < length[0]; ++i) {
    if (is_ellipsis[i] != 0) {
      input_axis = output_axis = 0;
      for (int64_t later = i + 1; later < length[0]; ++later) {
        if (is_new[later] == 0) --input_axis;
        if (is_new[later] != 0 || shrinks[later] == 0) --output_axis;
      }
    } else if (is_new[i] != 0) {
      entries.new_axes.push_back(output_axis++);
    } else {
      entries.positions.push_back(i);
      entries.is_open_begin.push_back(begin[i]);
      entries.is_open_end.push_back(end[i]);
      entries.is_index.push_back(shrinks[i]);
      if (shrinks[i] != 0) entries.dropped_axes.push_back(input_axis);
      if (shrinks[i] == 0) ++output_axis;
      entries.axes.push_back(input_axis++);
    }
  }
  return entries;
}

ValueId cut_axes(Translation& layer, const SliceEntries& entries) {
  const auto given = [&](ValueId list) {
    return layer.add("Gather", {list, layer.list(entries.positions)});
  };
  const auto where = [&](const Shape& mask, ValueId chosen, ValueId other) {
    return layer.add("Where", {layer.cast(layer.list(mask), DataType::boolean), chosen, other});
  };
  const ValueId one = layer.index(1);
  const ValueId first = layer.index(INT64_MIN);
  const ValueId last = layer.index(INT64_MAX);
  const ValueId steps =
      where(entries.is_index, one, layer.input_count() > 3 ? given(layer.as_list(3)) : one);
  const ValueId goes_back = layer.add("Less", {steps, one});
  const ValueId starts =
      where(entries.is_open_begin, layer.add("Where", {goes_back, last, layer.index(0)}),
            given(layer.as_list(1)));
  const ValueId ends = where(entries.is_open_end, layer.add("Where", {goes_back, first, last}),
                             given(given_ends(layer)));
  const ValueId index = where(entries.is_index, starts, one);
  const ValueId after_index = layer.add("Where", {layer.add("Equal", {index, layer.index(-1)}),
                                                  last, layer.add("Add", {index, one})});
  return layer.add("Slice", {layer.input(0), starts, where(entries.is_index, after_index, ends),
                             layer.list(entries.axes), steps});
}

ValueId strided_slice(Translation& layer) {
  const SliceEntries entries = read_slice_entries(layer);
  ValueId value = entries.axes.empty() ? layer.input(0) : cut_axes(layer, entries);
  if (!entries.dropped_axes.empty()) {
    value = layer.add("Squeeze", {value, layer.list(entries.dropped_axes)});
  }
  if (entries.new_axes.empty()) return value;
  return layer.add("Unsqueeze", {value, layer.list(entries.new_axes)});
}

ValueId reverse_axes(Translation& layer) {
  layer.choose("mode", {}, {{"index", ""}});
  const Shape axes = layer.integers(1);
  const ValueId back = layer.list(Shape(axes.size(), -1));
  return layer.add("Slice", {layer.input(0), back, layer.list(Shape(axes.size(), INT64_MIN)),
                             layer.list(axes), back});
}

}  // namespace

void add_slicing_layers(TranslatorTable& table) {
  table["Slice"] = plain_slice;
  table["StridedSlice"] = strided_slice;
  table["Reverse"] = reverse_axes;
}

}  // namespace embercl::ir
