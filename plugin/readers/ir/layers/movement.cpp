// Layers that rearrange elements by a rule known on the host.
#include <algorithm>
#include <numeric>

#include "plugin/readers/ir/translation.hpp"
#include "plugin/readers/limits.hpp"

namespace embercl::ir {
namespace {

ValueId join_lists(Translation& layer, std::vector<ValueId> lists) {
  return layer.add("Concat", std::move(lists), {{"axis", int64_t{0}}});
}

ValueId transpose_axes(Translation& layer) {
  const Shape order = layer.integers(1);
  return layer.add("Transpose", {layer.input(0)},
                   order.empty() ? NodeAttributes{} : NodeAttributes{{"perm", order}});
}

ValueId split_into(Translation& layer, ValueId lengths) {
  const std::vector<ValueId> parts = layer.add_many(
      layer.output_count(), "Split", {layer.input(0), lengths}, {{"axis", layer.integer(1)}});
  for (size_t i = 1; i < parts.size(); ++i) layer.further_outputs[i] = parts[i];
  return parts[0];
}

ValueId split_evenly(Translation& layer) {
  const ValueId whole = layer.extent(layer.input(0), layer.integer(1));
  const auto parts = int64_t(layer.output_count());
  return split_into(layer, layer.add("Div", {whole, layer.list(Shape(parts, parts))}));
}

// One length may be -1, for the rest.
ValueId split_by_lengths(Translation& layer) {
  const ValueId lengths = layer.as_list(2);
  const ValueId others = layer.add("ReduceSum", {layer.add("Max", {lengths, layer.index(0)})});
  const ValueId rest = layer.add("Sub", {layer.extent(layer.input(0), layer.integer(1)), others});
  const ValueId is_rest = layer.add("Equal", {lengths, layer.index(-1)});
  return split_into(layer, layer.add("Where", {is_rest, rest, lengths}));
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
  const auto given = [&](size_t index) {
    return layer.add("Gather", {layer.as_list(index), layer.list(entries.positions)});
  };
  const auto where = [&](const Shape& mask, ValueId chosen, ValueId other) {
    return layer.add("Where", {layer.cast(layer.list(mask), DataType::boolean), chosen, other});
  };
  const ValueId one = layer.index(1);
  const ValueId first = layer.index(INT64_MIN);
  const ValueId last = layer.index(INT64_MAX);
  const ValueId steps = where(entries.is_index, one, layer.input_count() > 3 ? given(3) : one);
  const ValueId goes_back = layer.add("Less", {steps, one});
  const ValueId starts =
      where(entries.is_open_begin, layer.add("Where", {goes_back, last, layer.index(0)}), given(1));
  const ValueId ends =
      where(entries.is_open_end, layer.add("Where", {goes_back, first, last}), given(2));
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

ValueId roll(Translation& layer) {
  const Shape axes = layer.integers(2);
  const ValueId shifts =
      layer.add("Expand", {layer.as_list(1), layer.list({int64_t(axes.size())})});
  ValueId value = layer.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const ValueId shift = layer.add("Gather", {shifts, layer.index(int64_t(i))});
    const ValueId extent = layer.extent(value, axes[i]);
    const ValueId moved = layer.add("Sub", {layer.count_to(extent), shift});
    value = layer.add("Gather", {value, layer.add("Mod", {moved, extent})}, {{"axis", axes[i]}});
  }
  return value;
}

// The shorter of the shape and the repeats gets ones in front.
ValueId tile(Translation& layer) {
  const ValueId repeats = layer.as_list(1);
  const ValueId one = layer.list({1});
  const ValueId data = layer.add(
      "Expand", {layer.input(0), layer.add("Expand", {one, layer.add("Shape", {repeats})})});
  const ValueId rank = layer.add("Shape", {layer.add("Shape", {data})});
  const ValueId missing = layer.add("Sub", {rank, layer.add("Shape", {repeats})});
  return layer.add("Tile",
                   {data, join_lists(layer, {layer.add("Expand", {one, missing}), repeats})});
}

ValueId pad(Translation& layer) {
  const std::string mode = layer.choose(
      "pad_mode", {}, {{"constant", "constant"}, {"edge", "edge"}, {"reflect", "reflect"}});
  std::vector inputs{layer.input(0), join_lists(layer, {layer.as_list(1), layer.as_list(2)})};
  if (mode == "constant" && layer.input_count() > 3) inputs.push_back(layer.input(3));
  return layer.add("Pad", inputs, {{"mode", mode}});
}

ValueId shuffle_channels(Translation& layer) {
  const ValueId x = layer.input(0);
  const int64_t axis = layer.axis_of(0, layer.data.integer("axis", 1));
  Shape order(layer.rank(0) + 1);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[axis + 1]);
  const ValueId groups =
      layer.reshape_axis(x, axis, layer.list({layer.data.integer("group", 1), -1}), x);
  return layer.add("Reshape",
                   {layer.add("Transpose", {groups}, {{"perm", order}}), layer.add("Shape", {x})});
}

}  // namespace

void add_movement_layers(TranslatorTable& table) {
  table["Transpose"] = transpose_axes;
  table["Split"] = split_evenly;
  table["VariadicSplit"] = split_by_lengths;
  table["StridedSlice"] = strided_slice;
  table["Reverse"] = reverse_axes;
  table["Roll"] = roll;
  table["Tile"] = tile;
  table["Pad"] = pad;
  table["ShuffleChannels"] = shuffle_channels;
  table["Concat"] = [](Translation& layer) {
    return layer.add("Concat", layer.inputs(), {{"axis", layer.data.integer("axis")}});
  };
  table["Slice"] = [](Translation& layer) {
    const ValueId axes = layer.input_count() > 4 ? layer.input(4) : no_value;
    return layer.add("Slice",
                     {layer.input(0), layer.input(1), layer.input(2), axes, layer.input(3)});
  };
  table["DepthToSpace"] = [](Translation& layer) {
    const std::string mode =
        layer.choose("mode", {}, {{"blocks_first", "DCR"}, {"depth_first", "CRD"}});
    return layer.add("DepthToSpace", layer.inputs(),
                     {{"blocksize", layer.data.integer("block_size", 1)}, {"mode", mode}});
  };
  table["SpaceToDepth"] = [](Translation& layer) {
    layer.choose("mode", {}, {{"blocks_first", ""}});
    return layer.add("SpaceToDepth", layer.inputs(),
                     {{"blocksize", layer.data.integer("block_size", 1)}});
  };
}

}  // namespace embercl::ir
