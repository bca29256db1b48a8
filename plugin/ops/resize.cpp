// Resize and Upsample. The host works out the taps of each axis, and the device adds them up.
#include <algorithm>
#include <cmath>

#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"
#include "plugin/ops/resize_taps.hpp"

namespace embercl {
namespace {

// Axes share a kernel while an element has no more taps than this, as in bilinear resizing.
constexpr int64_t max_unrolled_taps = 4;
// Positions are computed in f32.
constexpr int64_t max_resized_extent = int64_t{1} << 24;

size_t scales_input(const Node& node) { return node.opset < 11 ? 1 : 2; }

bool crops(const Node& node) {
  return node.get<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

std::vector<float> reals_of(const Lowering& op, size_t index) {
  if (!op.has_input(index)) return {};
  const Tensor tensor = op.host_input(index);
  std::vector<float> values(tensor.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = float(tensor.real_at(int64_t(i)));
  return values;
}

void keep_aspect_ratio(const Lowering& op, const Axes& axes, std::vector<ResizedAxis>& resized) {
  const auto policy = op.node.get<std::string>("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || axes.empty()) return;
  const auto [least, most] = std::ranges::minmax(axes, {}, [&](int i) { return resized[i].scale; });
  const float scale = resized[policy == "not_larger" ? least : most].scale;
  for (const int axis : axes) {
    resized[axis].scale = scale;
    resized[axis].to = std::llround(scale * float(resized[axis].from));
  }
}

std::vector<ResizedAxis> resized_axes(const Lowering& op, const Shape& shape) {
  const int rank = int(shape.size());
  const Axes axes =
      op.node.has("axes") ? resolve_axes(op.node.get<Shape>("axes"), rank) : all_axes(rank);
  const auto scales =
      op.node.get<std::vector<float>>("scales", reals_of(op, scales_input(op.node)));
  const Shape sizes = op.has_input(3) ? op.integers(3) : Shape{};
  const std::vector<float> crop = crops(op.node) ? reals_of(op, 1) : std::vector<float>{};
  expect(scales.size() + sizes.size() == axes.size() && (scales.empty() || sizes.empty()),
         "it needs either a scale or a size for each of {} axes", axes.size());
  expect(crop.empty() || crop.size() == 2 * axes.size(), "roi has {} values for {} axes",
         crop.size(), axes.size());

  std::vector<ResizedAxis> resized;
  resized.reserve(shape.size());
  for (const int64_t extent : shape) resized.push_back({extent, extent});
  for (size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& axis = resized[axes[i]];
    if (scales.empty()) {
      expect(sizes[i] >= 0 && sizes[i] <= max_resized_extent && (axis.from > 0 || sizes[i] == 0),
             "an axis of {} cannot be resized to {}", axis.from, sizes[i]);
      axis.to = sizes[i];
      axis.scale = axis.from == 0 ? 1 : float(axis.to) / float(axis.from);
    } else {
      const float extent = scales[i] * float(axis.from);
      expect(scales[i] > 0 && extent <= max_resized_extent, "an axis of {} cannot be scaled by {}",
             axis.from, scales[i]);
      axis.to = int64_t(extent);
      axis.scale = scales[i];
    }
    if (crop.empty()) continue;
    axis.crop_start = crop[i];
    axis.crop_end = crop[axes.size() + i];
  }
  if (scales.empty()) keep_aspect_ratio(op, axes, resized);
  return resized;
}

// Resizes axis after axis, and stores a result only when the next axis would make it too costly.
class Resizer {
 public:
  Resizer(Builder& builder, const View& input)
      : builder_(builder), order_(order_of_loads(load(input), input.shape)) {
    start(input);
  }

  void resize(int axis, int64_t extent, const Taps& taps) {
    if (int64_t(terms_.size()) * taps.count > max_unrolled_taps) start(finish());
    shape_[axis] = extent;
    strides_[axis] = 0;
    const View indices = table(DataType::i32, {taps.count, extent}, taps.indices, axis);
    const std::optional<View> weights =
        taps.weights.empty()
            ? std::nullopt
            : std::optional(table(DataType::f32, {taps.count, extent}, taps.weights, axis));
    if (weights && taps.count > max_unrolled_taps) {
      add_up(load(indices) * source_.strides[axis], load(*weights), taps.count);
      return;
    }
    std::vector<Tap> longer;
    for (int64_t tap = 0; tap < taps.count; ++tap) {
      const Expr distance = row_of(indices, tap) * source_.strides[axis];
      const Expr weight = weights ? row_of(*weights, tap) : Expr();
      for (const Tap& term : terms_) {
        longer.push_back({term.distance ? term.distance + distance : distance,
                          term.weight ? term.weight * weight : weight});
      }
    }
    terms_ = std::move(longer);
  }

  View finish() {
    if (!terms_.front().distance) return source_;
    const Expr base = linear_index(shape_, strides_);
    Expr sum;
    for (const Tap& term : terms_) {
      Expr value = fetch(source_, base + term.distance);
      if (term.weight) value = value * term.weight;
      sum = sum ? sum + value : value;
    }
    return builder_.map(sum, shape_, order_);
  }

 private:
  // Either part is null while no axis has contributed to it.
  struct Tap {
    Expr distance;
    Expr weight;
  };

  void start(const View& source) {
    source_ = source;
    shape_ = source.shape;
    strides_ = source.strides;
    terms_ = {{}};
  }

  // [taps, positions] as a view that broadcasts to [taps, the axes of the tensor...].
  template <class T>
  View table(DataType type, const Shape& extents, const std::vector<T>& values, int axis) {
    Shape shape(shape_.size() + 1, 1);
    shape[0] = extents[0];
    shape[axis + 1] = extents[1];
    return builder_.constant(Tensor::from_values(type, shape, values));
  }

  Expr row_of(const View& table, int64_t tap) {
    return load(
        builder_.reshape(slice(table, 0, tap, 1), {table.shape.begin() + 1, table.shape.end()}));
  }

  void add_up(const Expr& distance, const Expr& weight, int64_t taps) {
    Shape shape = shape_;
    shape.insert(shape.begin(), taps);
    const Expr value = fetch(source_, linear_index(shape_, strides_) + distance) * weight;
    const View sum = reduce_axes(builder_, Reduce::Kind::sum, value, shape, {0});
    start(builder_.map(cast(load(builder_.reshape(sum, shape_)), source_.type)));
  }

  Builder& builder_;
  Axes order_;
  View source_;
  Shape shape_;
  Shape strides_;  // Zero along the axes that `terms_` account for.
  std::vector<Tap> terms_;
};

void lower_resize(Lowering& op) {
  const View& input = op.input(0, 1);
  if (!is_float(input.type) && op.node.get<std::string>("mode", "nearest") != "nearest")
    fail(ErrorKind::unsupported, "only floats can be interpolated");
  const std::vector<ResizedAxis> axes = resized_axes(op, input.shape);
  Shape shape;
  shape.reserve(axes.size());
  for (const ResizedAxis& axis : axes) shape.push_back(axis.to);
  if (element_count(shape) == 0) {
    op.set_output(0, op.builder.allocate(input.type, shape));
    return;
  }
  Resizer resizer(op.builder, input);
  Expr inside;
  for (int i = 0; i < input.rank(); ++i) {
    const ResizedAxis& axis = axes[i];
    const bool is_whole = axis.crop_start == 0 && axis.crop_end == 1;
    if (is_whole && (axis.scale == 1 || shape == input.shape)) continue;
    const Taps taps = resize_taps(op, axis);
    resizer.resize(i, axis.to, taps);
    if (taps.inside.empty()) continue;
    const View flags =
        op.builder.constant(Tensor::from_values(DataType::boolean, {axis.to}, taps.inside));
    const Expr here = load(along_axis(flags, i, input.rank()));
    inside = inside ? inside & here : here;
  }
  const View output = resizer.finish();
  op.set_output(
      0, inside ? op.builder.map(select(inside, load(output), op.real("extrapolation_value", 0)))
                : output);
}

// Whether each scale is known to give a whole extent without rounding.
bool scales_evenly(const Node& node, const Graph& graph) {
  if (node.input(3) != no_value || node.input(2) == no_value) return true;
  const std::optional<Tensor>& scales = graph.values[node.input(2)].constant;
  if (!scales || node.input(0) == no_value) return false;
  const auto& shape = graph.values[node.input(0)].shape;
  const bool has_extents = shape && std::ssize(*shape) == scales->count() && !node.has("axes");
  for (int64_t i = 0; i < scales->count(); ++i) {
    const int64_t extent = has_extents ? std::max<int64_t>((*shape)[i].extent, 1) : 1;
    if (std::fmod(scales->real_at(i) * double(extent), 1) != 0) return false;
  }
  return true;
}

std::string check_resize(const Node& node, const Graph& graph) {
  for (const auto& [attribute, choices] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"mode", "nearest linear cubic"},
           {"nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
           {"keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
           {"coordinate_transformation_mode",
            "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
            "tf_half_pixel_for_nn tf_crop_and_resize"}}) {
    if (std::string reason = check_choice(node, attribute, choices); !reason.empty()) return reason;
  }
  const DataType type = declared_type(node, graph, 0);
  if (type != DataType::undefined && !is_float(type) &&
      node.get<std::string>("mode", "nearest") != "nearest") {
    return "only floats can be interpolated";
  }
  // These modes divide by the new extent. ONNX Runtime rounds it down first, and ONNX's reference
  // does not, so no result would be right for both.
  const auto transformation = node.get<std::string>("coordinate_transformation_mode", "");
  if ((transformation == "align_corners" || crops(node)) && !scales_evenly(node, graph))
    return sprint("{} needs sizes, or constant scales that give whole extents", transformation);
  return {};
}

}  // namespace

void add_resize_operators(OperatorTable& table) {
  table["Resize"] = {
      .lower = lower_resize,
      .attributes =
          "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
          "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
      .since = 10,
      .host_inputs = inputs_at(1, 2, 3),
      .check = check_resize,
      .limits =
          "Integers only with mode=nearest. align_corners and tf_crop_and_resize need sizes, "
          "or constant scales that give whole extents"};
  table["Upsample"] = {.lower = lower_resize,
                       .attributes = "mode scales",
                       .since = 7,
                       .host_inputs = inputs_at(1),
                       .check = check_resize,
                       .limits = "Integers only with mode=nearest"};
}

}  // namespace embercl
