// Layers that rearrange elements by a rule known on the host.
#include <algorithm>
#include <numeric>

#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {
namespace {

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
                   {data, layer.join_lists({layer.add("Expand", {one, missing}), repeats})});
}

ValueId pad(Translation& layer) {
  const std::string mode = layer.choose(
      "pad_mode", {}, {{"constant", "constant"}, {"edge", "edge"}, {"reflect", "reflect"}});
  const ValueId x = layer.input(0);
  const ValueId pads = layer.join_lists({layer.as_list(1), layer.as_list(2)});
  if (mode == "constant") {
    return layer.add("Pad", {x, pads, layer.input_count() > 3 ? layer.input(3) : no_value});
  }
  // Negative pads cut last, so what they remove is still repeated at the other end.
  const ValueId zero = layer.index(0);
  const ValueId grown = layer.add("Pad", {x, layer.add("Max", {pads, zero})}, {{"mode", mode}});
  return layer.add("Pad", {grown, layer.add("Min", {pads, zero})});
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

// How DepthToSpace and SpaceToDepth see a tensor. One of open rank is taken for an image.
struct Blocks {
  explicit Blocks(const Translation& layer)
      : size(layer.data.integer("block_size", 1)),
        is_depth_first(layer.choose("mode", {}, {{"blocks_first", ""}, {"depth_first", "depth"}}) ==
                       "depth"),
        axes(layer.has_rank(0) ? layer.rank(0) - 2 : 2) {
    if (size < 1 || axes < 1) fail(ErrorKind::invalid_model, "it has no blocks");
    for (int64_t i = 0; i < axes; ++i) volume = checked_multiply(volume, size);
  }

  // The deep form has the axes [image, channel and the block's or the reverse, spatial...]. The
  // flat one has [image, channel, each spatial axis with the block's behind it]. For each axis of
  // the flat form, this gives its place in the deep one.
  Shape places() const {
    Shape order{0, is_depth_first ? 1 : axes + 1};
    for (int64_t i = 0; i < axes; ++i) {
      order.insert(order.end(), {axes + 2 + i, (is_depth_first ? 2 : 1) + i});
    }
    return order;
  }

  int64_t size;
  bool is_depth_first;
  int64_t axes;
  int64_t volume = 1;
};

// ONNX's own operators for this take only two spatial axes.
ValueId move_blocks(Translation& layer, ValueId split, const Shape& order, ValueId merged) {
  const NodeAttributes keeps_zeros{{"allowzero", int64_t{1}}};
  const ValueId blocks = layer.add("Reshape", {layer.input(0), split}, keeps_zeros);
  return layer.add("Reshape", {layer.add("Transpose", {blocks}, {{"perm", order}}), merged},
                   keeps_zeros);
}

ValueId extents_between(Translation& layer, int64_t start, int64_t end) {
  return layer.add("Shape", {layer.input(0)}, {{"start", start}, {"end", end}});
}

ValueId depth_to_space(Translation& layer) {
  const Blocks blocks(layer);
  const ValueId images = extents_between(layer, 0, 1);
  const ValueId channels =
      layer.add("Div", {extents_between(layer, 1, 2), layer.index(blocks.volume)});
  const ValueId spatial = extents_between(layer, 2, INT32_MAX);
  const ValueId block = layer.list(Shape(blocks.axes, blocks.size));
  const ValueId deep = blocks.is_depth_first ? layer.join_lists({images, channels, block, spatial})
                                             : layer.join_lists({images, block, channels, spatial});
  return move_blocks(layer, deep, blocks.places(),
                     layer.join_lists({images, channels, layer.add("Mul", {spatial, block})}));
}

ValueId space_to_depth(Translation& layer) {
  const Blocks blocks(layer);
  const ValueId size = layer.list({blocks.size});
  const ValueId spatial = layer.add("Div", {extents_between(layer, 2, INT32_MAX), size});
  std::vector flat{extents_between(layer, 0, 2)};
  for (int64_t i = 0; i < blocks.axes; ++i) {
    flat.insert(flat.end(), {layer.add("Gather", {spatial, layer.list({i})}), size});
  }
  const Shape places = blocks.places();
  Shape order(places.size());
  for (size_t i = 0; i < places.size(); ++i) order[places[i]] = int64_t(i);
  const ValueId leading = layer.add("Mul", {flat[0], layer.list({1, blocks.volume})});
  return move_blocks(layer, layer.join_lists(flat), order, layer.join_lists({leading, spatial}));
}

}  // namespace

void add_movement_layers(TranslatorTable& table) {
  table["Transpose"] = transpose_axes;
  table["Split"] = split_evenly;
  table["VariadicSplit"] = split_by_lengths;
  table["Roll"] = roll;
  table["Tile"] = tile;
  table["Pad"] = pad;
  table["ShuffleChannels"] = shuffle_channels;
  table["Concat"] = [](Translation& layer) {
    return layer.add("Concat", layer.inputs(), {{"axis", layer.data.integer("axis")}});
  };
  table["DepthToSpace"] = depth_to_space;
  table["SpaceToDepth"] = space_to_depth;
}

}  // namespace embercl::ir
