// Resize and Upsample. The host works out the taps of each axis, and the device adds them up.
#include <algorithm>
#include <cmath>

#include "plugin/ops/operator.hpp"
#include "plugin/ops/reduction.hpp"
#include "plugin/ops/resize_extents.hpp"

namespace embercl {
namespace {

// Axes share a kernel while an element has no more taps than this, as in bilinear resizing.
constexpr int64_t max_unrolled_taps = 4;

bool crops(const Node& node) {
  return node.get<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

// One part of the axis's taps, as a tensor of this shape.
template <class T>
View tap_table(Builder& builder, const ResizeRule& rule, const AxisResizing& axis,
               std::vector<T> Taps::*part, DataType type, const Extents& shape) {
  const auto write = [rule, part](std::span<const int64_t> arguments, std::byte* bytes) {
    const Taps taps = resize_taps(rule, AxisResizing::at(arguments));
    std::ranges::copy(std::as_bytes(std::span(taps.*part)), bytes);
  };
  return builder.table(type, shape, {axis.arguments(), write});
}

// Resizes axis after axis, and stores a result only when the next axis would make it too costly.
class Resizer {
 public:
  Resizer(Builder& builder, const View& input)
      : builder_(builder), order_(order_of_loads(load(input), input.shape)) {
    start(input);
  }

  void resize(int axis, const ResizeRule& rule, const AxisResizing& resizing) {
    const Extent count = rule.antialias
                             ? computed("taps " + rule.mode, resizing.arguments(),
                                        [rule](std::span<const int64_t> in) {
                                          return rule.taps_at(AxisResizing::at(in).scale);
                                        })
                             : rule.taps_at(1);
    if (terms_.size() * count > max_unrolled_taps) start(finish());
    shape_[axis] = resizing.to;
    strides_[axis] = 0;
    // [taps, positions], to broadcast to [taps, the axes of the tensor...].
    Extents shape(shape_.size() + 1, 1);
    shape[0] = count;
    shape[axis + 1] = resizing.to;
    const View indices = tap_table(builder_, rule, resizing, &Taps::indices, DataType::i32, shape);
    std::optional<View> weights;
    if (!rule.takes_nearest())
      weights = tap_table(builder_, rule, resizing, &Taps::weights, DataType::f32, shape);
    if (weights && count > max_unrolled_taps) {
      add_up(load(indices) * source_.strides[axis], load(*weights), count);
      return;
    }
    std::vector<Tap> longer;
    for (int64_t tap = 0; tap < pin(count); ++tap) {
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

  Expr row_of(const View& table, int64_t tap) {
    return load(
        builder_.reshape(slice(table, 0, tap, 1), {table.shape.begin() + 1, table.shape.end()}));
  }

  void add_up(const Expr& distance, const Expr& weight, Extent taps) {
    Extents shape = shape_;
    shape.insert(shape.begin(), taps);
    const Expr value = fetch(source_, linear_index(shape_, strides_) + distance) * weight;
    const View sum = reduce_axes(builder_, Reduce::Kind::sum, value, shape, {0});
    start(builder_.map(cast(load(builder_.reshape(sum, shape_)), source_.type)));
  }

  Builder& builder_;
  Axes order_;
  View source_;
  Extents shape_;
  Extents strides_;  // Zero along the axes that `terms_` account for.
  std::vector<Tap> terms_;
};

void lower_resize(Lowering& op) {
  const View& input = op.input(0, 1);
  const ResizeRule rule(op);
  if (!is_float(input.type) && !rule.takes_nearest())
    fail(ErrorKind::unsupported, "only floats can be interpolated");
  const std::vector<AxisResizing> axes = axis_resizings(op, rule);
  Extents shape;
  shape.reserve(axes.size());
  for (const AxisResizing& axis : axes) shape.push_back(axis.to);
  if (element_count(shape) == 0) {
    op.set_output(0, op.builder.allocate(input.type, shape));
    return;
  }
  Resizer resizer(op.builder, input);
  Expr inside;
  for (int i = 0; i < input.rank(); ++i) {
    const AxisResizing& axis = axes[i];
    if (!axis.is_cropped() && (!axis.is_scaled() || shape == input.shape)) continue;
    resizer.resize(i, rule, axis);
    if (!rule.crops()) continue;
    const View flags =
        tap_table(op.builder, rule, axis, &Taps::inside, DataType::boolean, {axis.to});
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
