#include "plugin/ops/resize_taps.hpp"

#include <algorithm>
#include <cmath>

namespace embercl {
namespace {

// Before it, coordinates are asymmetric and the way of rounding them is fixed.
constexpr int first_opset_with_modes = 11;

// In f32 and in ONNX Runtime's order of operations, which decides the nearest element at a tie.
float source_position(std::string_view mode, const ResizedAxis& axis, float position) {
  const auto from = float(axis.from);
  const auto to = float(axis.to);
  if (mode == "asymmetric") return position / axis.scale;
  if (mode == "tf_half_pixel_for_nn") return (position + 0.5F) / axis.scale;
  if (mode == "align_corners") return to == 1 ? 0 : position * (from - 1) / (to - 1);
  if (mode == "tf_crop_and_resize") {
    if (to == 1) return 0.5F * (axis.crop_start + axis.crop_end) * (from - 1);
    return axis.crop_start * (from - 1) +
           position * (axis.crop_end - axis.crop_start) * (from - 1) / (to - 1);
  }
  if (mode == "pytorch_half_pixel" && to == 1) return 0;
  const float offset =
      mode == "half_pixel_symmetric" ? from / 2 * (1 - to / (axis.scale * from)) : 0;
  return offset + (position + 0.5F) / axis.scale - 0.5F;
}

double nearest_to(double position, std::string_view mode) {
  if (mode == "floor") return std::floor(position);
  if (mode == "ceil") return std::ceil(position);
  return mode == "round_prefer_ceil" ? std::floor(position + 0.5) : std::ceil(position - 0.5);
}

// Keys's kernel, whose slope at a distance of 1 is `a`.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

int32_t index_inside(double index, const ResizedAxis& axis) {
  return index > 0 ? int32_t(std::min(index, double(axis.from - 1))) : 0;
}

Taps nearest_taps(const ResizeRule& rule, const ResizedAxis& axis,
                  const std::vector<float>& sources) {
  const char* fixed = axis.scale < 1 ? "ceil" : "floor";
  const std::string mode = rule.nearest_mode.empty() ? fixed : rule.nearest_mode;
  Taps taps;
  for (const float source : sources)
    taps.indices.push_back(index_inside(nearest_to(source, mode), axis));
  return taps;
}

// Against aliasing, the filter is stretched by as much as the axis shrinks.
double filter_density(const ResizeRule& rule, float scale) {
  return rule.antialias ? std::min(scale, 1.0F) : 1;
}

Taps weighted_taps(const ResizeRule& rule, const ResizedAxis& axis,
                   const std::vector<float>& sources) {
  const double density = filter_density(rule, axis.scale);
  const int64_t count = rule.taps_at(axis.scale);
  const int64_t radius = count / 2;
  const bool is_cubic = rule.mode == "cubic";
  Taps taps;
  taps.indices.resize(count * axis.to);
  taps.weights.resize(taps.indices.size());
  for (int64_t position = 0; position < axis.to; ++position) {
    const double source = sources[position];
    double total = 0;
    for (int64_t tap = 0; tap < count; ++tap) {
      const double index = std::floor(source) + double(tap + 1 - radius);
      const double distance = std::abs(index - source) * density;
      const int32_t inside = index_inside(index, axis);
      double weight =
          is_cubic ? cubic_weight(distance, rule.cubic_slope) : std::max(1 - distance, 0.0);
      if (rule.excludes_outside && inside != index) weight = 0;
      taps.indices[tap * axis.to + position] = inside;
      taps.weights[tap * axis.to + position] = float(weight);
      total += weight;
    }
    for (int64_t tap = 0; tap < count && total != 0; ++tap)
      taps.weights[tap * axis.to + position] /= float(total);
  }
  return taps;
}

}  // namespace

ResizeRule::ResizeRule(const Lowering& op)
    : transformation(op.node.get<std::string>(
          "coordinate_transformation_mode",
          op.node.opset < first_opset_with_modes ? "asymmetric" : "half_pixel")),
      mode(op.node.get<std::string>("mode", "nearest")),
      nearest_mode(op.node.get<std::string>(
          "nearest_mode", op.node.opset < first_opset_with_modes ? "" : "round_prefer_floor")),
      antialias(op.flag("antialias")),
      excludes_outside(op.flag("exclude_outside")),
      cubic_slope(op.real("cubic_coeff_a", -0.75F)) {}

int64_t ResizeRule::taps_at(float scale) const {
  if (takes_nearest()) return 1;
  const double radius = (mode == "cubic" ? 2 : 1) / filter_density(*this, scale);
  return 2 * int64_t(std::ceil(std::min(radius, 0x1p31)));
}

Taps resize_taps(const ResizeRule& rule, const ResizedAxis& axis) {
  std::vector<float> sources(axis.to);
  for (int64_t position = 0; position < axis.to; ++position)
    sources[position] = source_position(rule.transformation, axis, float(position));
  Taps taps =
      rule.takes_nearest() ? nearest_taps(rule, axis, sources) : weighted_taps(rule, axis, sources);
  for (const float source : sources)
    taps.inside.push_back(source >= 0 && source <= float(axis.from - 1) ? 1 : 0);
  return taps;
}

}  // namespace embercl
