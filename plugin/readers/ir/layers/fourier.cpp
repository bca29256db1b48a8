// Fourier transforms, over several axes or over the frames of a signal.
#include "plugin/readers/ir/translation.hpp"

namespace embercl::ir {
namespace {

ValueId transform_axis(Translation& layer, ValueId x, ValueId length, int64_t axis, bool is_inverse,
                       bool is_one_sided) {
  return layer.add("DFT", {x, length, layer.index(axis)},
                   {{"inverse", int64_t(is_inverse)}, {"onesided", int64_t(is_one_sided)}});
}

// The real side of a transform has no axis of parts, and the last axis listed has half a spectrum.
Translator fourier_layer(bool is_inverse, bool has_real_side) {
  return [=](Translation& layer) {
    const bool takes_real = has_real_side && !is_inverse;
    const Shape axes = layer.integers(1);
    const int64_t rank = layer.rank(0) - (takes_real ? 0 : 1);
    if (axes.empty()) fail(ErrorKind::invalid_model, "it has no axes");
    ValueId x = layer.input(0);
    if (takes_real) x = layer.add("Unsqueeze", {x, layer.list({-1})});
    for (size_t turn = 0; turn < axes.size(); ++turn) {
      const size_t i = takes_real ? axes.size() - 1 - turn : turn;
      if (axes[i] < -rank || axes[i] >= rank)
        fail(ErrorKind::invalid_model, "the axis {} is out of range for {} axes", axes[i], rank);
      const int64_t axis = axes[i] < 0 ? axes[i] + rank : axes[i];
      const bool is_one_sided = has_real_side && i + 1 == axes.size();
      ValueId length = no_value;
      if (layer.input_count() > 2) {
        const ValueId given = layer.add("Gather", {layer.as_list(2), layer.index(int64_t(i))});
        ValueId usual = layer.extent(x, axis);
        if (is_one_sided && is_inverse)
          usual = layer.add("Mul", {layer.add("Sub", {usual, layer.index(1)}), layer.index(2)});
        length = layer.add("Where", {layer.add("Equal", {given, layer.index(-1)}), usual, given});
      }
      x = transform_axis(layer, x, length, axis, is_inverse, is_one_sided);
    }
    return has_real_side && is_inverse ? layer.add("Squeeze", {x, layer.list({-1})}) : x;
  };
}

// Input 1 in the middle of a frame, whose size is input 2.
ValueId frame_window(Translation& layer) {
  const ValueId room = layer.add("Sub", {layer.as_list(2), layer.add("Shape", {layer.input(1)})});
  const ValueId before = layer.add("Div", {room, layer.index(2)});
  return layer.add("Pad",
                   {layer.input(1), layer.join_lists({before, layer.add("Sub", {room, before})})});
}

ValueId short_time_transform(Translation& layer) {
  const bool has_batch = layer.rank(0) > 1;
  const ValueId signal =
      layer.add("Unsqueeze", {layer.input(0), layer.list(has_batch ? Shape{2} : Shape{0, 2})});
  ValueId frames = layer.add("STFT", {signal, layer.input(3), frame_window(layer)});
  if (layer.data.flag("transpose_frames"))
    frames = layer.add("Transpose", {frames}, {{"perm", Shape{0, 2, 1, 3}}});
  return has_batch ? frames : layer.add("Squeeze", {frames, layer.list({0})});
}

// Adds up the windowed frames where they overlap, and divides by the same sum of squared windows.
ValueId inverse_short_time_transform(Translation& layer) {
  const bool has_batch = layer.rank(0) > 3;
  const ValueId spectra =
      has_batch ? layer.input(0) : layer.add("Unsqueeze", {layer.input(0), layer.list({0})});
  const ValueId size = layer.as_list(2);
  const int64_t step = layer.integer(3);
  const ValueId window = layer.add("Unsqueeze", {frame_window(layer), layer.list({0, 2})});
  ValueId frames =
      layer.add("Squeeze", {transform_axis(layer, spectra, size, 1, true, true), layer.list({-1})});
  if (layer.data.flag("normalized"))
    frames = layer.add("Mul", {frames, layer.add("Sqrt", {layer.add("CastLike", {size, frames})})});

  const ValueId count = layer.extent(frames, 2);
  const ValueId whole = layer.add(
      "Add",
      {layer.add("Mul", {layer.add("Sub", {count, layer.index(1)}), layer.index(step)}), size});
  const auto overlap = [&](ValueId columns) {
    const ValueId sums = layer.add("Col2Im", {columns, whole, size}, {{"strides", Shape{step}}});
    return layer.add("Squeeze", {sums, layer.list({1})});
  };
  const ValueId sums = overlap(layer.add("Mul", {frames, window}));
  const ValueId weights = overlap(layer.add(
      "Expand", {layer.add("Mul", {window, window}), layer.add("Mul", {layer.list({1}), count})}));
  const ValueId zero = layer.number(0, layer.input(0));
  const ValueId signal = layer.add(
      "Where", {layer.add("Equal", {weights, zero}), zero, layer.add("Div", {sums, weights})});

  const ValueId margin =
      layer.data.flag("center") ? layer.add("Div", {size, layer.index(2)}) : layer.list({0});
  const ValueId rest = layer.add("Sub", {whole, margin});
  const ValueId length =
      layer.input_count() > 4 ? layer.as_list(4) : layer.add("Sub", {rest, margin});
  const ValueId pads =
      layer.join_lists({layer.add("Neg", {margin}), layer.add("Sub", {length, rest})});
  const ValueId fitted = layer.add("Pad", {signal, pads, no_value, layer.list({1})});
  return has_batch ? fitted : layer.add("Squeeze", {fitted, layer.list({0})});
}

}  // namespace

void add_fourier_layers(TranslatorTable& table) {
  table["DFT"] = fourier_layer(false, false);
  table["IDFT"] = fourier_layer(true, false);
  table["RDFT"] = fourier_layer(false, true);
  table["IRDFT"] = fourier_layer(true, true);
  table["STFT"] = short_time_transform;
  table["ISTFT"] = inverse_short_time_transform;
}

}  // namespace embercl::ir
