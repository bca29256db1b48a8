// The windows and MelWeightMatrix. The host works them out in doubles.
#include <algorithm>
#include <array>
#include <cstring>

#include "plugin/ops/narrow_types.hpp"
#include "plugin/ops/operator.hpp"
#include "plugin/ops/turns.hpp"

namespace embercl {
namespace {

void set_table_output(Lowering& op, const Extents& shape, OpenTable table) {
  const View floats = op.builder.table(DataType::f32, shape, std::move(table));
  const auto type = DataType(op.integer("output_datatype", int64_t(DataType::f32)));
  op.set_output(0, cast_to_held(load(floats), type));
}

std::string check_table_type(const Node& node, const Graph& /*graph*/) {
  return type_refusal(held_type(DataType(node.get<int64_t>("output_datatype", 1))));
}

// The weights are those of the cosines of no, one and two turns over the window.
Operator cosine_window(std::array<double, 3> weights) {
  const auto write = [weights](std::span<const int64_t> in, std::byte* bytes) {
    const int64_t period = in[1];
    for (int64_t i = 0; i < in[0]; ++i) {
      // One symmetric element has no period, and is NaN by the definition.
      const auto value = period == 0 ? NAN
                                     : float(weights[0] + weights[1] * turn_of(i, period).real() +
                                             weights[2] * turn_of(2 * i, period).real());
      std::memcpy(bytes + i * sizeof value, &value, sizeof value);
    }
  };
  const auto lower = [write](Lowering& op) {
    const Extent size = op.single_extent(0);
    expect(size >= 0, "the window's size is {}", size);
    set_table_output(op, {size}, {{size, op.flag("periodic", true) ? size : size - 1}, write});
  };
  return {.lower = lower,
          .attributes = "output_datatype periodic",
          .host_inputs = inputs_at(0),
          .check = check_table_type};
}

// From the five inputs of MelWeightMatrix, as open_scalar.hpp has them.
struct MelScale {
  explicit MelScale(std::span<const int64_t> in)
      : bands(in[0]),
        length(in[1]),
        rate(double(in[2])),
        lowest(scalar_from(in[3], DataType::f32).real),
        highest(scalar_from(in[4], DataType::f32).real) {}

  int64_t bins() const { return length / 2 + 1; }
  double bin_of(double hertz) const { return std::floor((double(length) + 1) * hertz / rate); }
  bool has_bin(double hertz) const { return bin_of(hertz) >= 0 && bin_of(hertz) < double(bins()); }

  // The bin at which a band starts, the one before it peaks, and the one before that ends.
  int64_t corner(int64_t band) const {
    const auto mel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
    const double step = (mel(highest) - mel(lowest)) / double(bands + 2);
    const double bin = bin_of(700 * (std::pow(10, (mel(lowest) + step * double(band)) / 2595) - 1));
    return std::isnan(bin) ? 0 : int64_t(std::clamp(bin, 0.0, double(bins() - 1)));
  }

  int64_t bands;
  int64_t length;
  double rate;
  double lowest;
  double highest;
};

void write_mel_weights(std::span<const int64_t> in, std::byte* bytes) {
  const MelScale scale(in);
  for (int64_t band = 0; band < scale.bands; ++band) {
    const int64_t start = scale.corner(band);
    const int64_t peak = scale.corner(band + 1);
    const int64_t end = scale.corner(band + 2);
    for (int64_t bin = 0; bin < scale.bins(); ++bin) {
      float weight = bin == peak && start <= peak ? 1 : 0;
      if (bin > start && bin < peak) weight = float(bin - start) / float(peak - start);
      if (bin > peak && bin < end) weight = float(end - bin) / float(end - peak);
      std::memcpy(bytes + (bin * scale.bands + band) * sizeof weight, &weight, sizeof weight);
    }
  }
}

void lower_mel_weight_matrix(Lowering& op) {
  Extents given{op.single_extent(0), op.single_extent(1), op.single_extent(2)};
  for (const size_t edge : {3, 4}) {
    const View& hertz = op.input(edge);
    expect(is_float(hertz.type) && hertz.count() == 1, "input {} must be one float", edge);
    given.push_back(op.builder.elements(hertz)[0]);
  }
  expect(given[0] >= 0 && given[1] >= 0 && given[2] > 0,
         "it cannot make {} bands of a transform of {} at a rate of {}", given[0], given[1],
         given[2]);
  const Extent fits = computed("mel_edges_fit", given, [](std::span<const int64_t> in) -> int64_t {
    const MelScale scale(in);
    return scale.has_bin(scale.lowest) && scale.has_bin(scale.highest) ? 1 : 0;
  });
  expect(fits != 0, "an edge of its bands is not between 0 and half the sample rate");
  set_table_output(op, {given[1] / 2 + 1, given[0]}, {given, write_mel_weights});
}

}  // namespace

void add_signal_table_operators(OperatorTable& table) {
  table["HannWindow"] = cosine_window({0.5, -0.5, 0});
  table["HammingWindow"] = cosine_window({25.0 / 46, -21.0 / 46, 0});
  table["BlackmanWindow"] = cosine_window({0.42, -0.5, 0.08});
  table["MelWeightMatrix"] = {.lower = lower_mel_weight_matrix,
                              .attributes = "output_datatype",
                              .host_inputs = inputs_at(0, 1, 2, 3, 4),
                              .check = check_table_type};
}

}  // namespace embercl
