// RoiAlign: pools boxes of images to one size.
#include "plugin/ops/gather.hpp"
#include "plugin/ops/operator.hpp"

namespace embercl {
namespace {

// Each element of the output takes the square of this many.
constexpr int64_t most_bin_samples = 256;

// [boxes, 2, 2], as BoxPool has them.
View corners_and_extents(Lowering& op, const View& boxes) {
  const bool is_centred =
      op.node.get<std::string>("coordinate_transformation_mode",
                               op.node.opset < 16 ? "output_half_pixel" : "half_pixel") ==
      "half_pixel";
  // Stored, since a product that fused with the difference would round in another way, and the
  // number of samples follows from rounding up.
  const View scaled = op.builder.map(cast(load(split_axis(boxes, 1, 2)), DataType::f32) *
                                     op.real("spatial_scale", 1));
  const auto corner = [&](int which) {
    return load(slice(scaled, 1, which, 1)) - (is_centred ? 0.5 : 0.0);
  };
  const Expr extent = corner(1) - corner(0);
  return op.builder.map(
      select(coordinate(scaled.shape, 1) < 1, corner(0), is_centred ? extent : maximum(extent, 1)),
      scaled.shape, all_axes(3));
}

void lower_roi_align(Lowering& op) {
  const View& images = op.input(0);
  const View& boxes = op.input(1);
  const View& owners = op.input(2);
  expect(images.rank() == 4, "images of shape {} do not have four axes", shape_text(images.shape));
  expect(owners.rank() == 1 && boxes.shape == Extents{owners.count(), 4},
         "boxes of shape {} do not suit image indices of shape {}", shape_text(boxes.shape),
         shape_text(owners.shape));
  const int64_t rows = op.integer("output_height", 1);
  const int64_t columns = op.integer("output_width", 1);
  expect(rows > 0 && columns > 0, "its output would be {} by {}", rows, columns);
  const View output =
      op.builder.allocate(images.type, {owners.count(), rows, columns, images.shape[1]});
  op.set_output(0, permute(output, {0, 3, 1, 2}));
  if (output.count() == 0) return;
  expect(images.count() > 0, "it has boxes in images of shape {}", shape_text(images.shape));
  const bool averages = op.node.get<std::string>("mode", "avg") == "avg";
  op.builder.emit(
      {.operation = BoxPool{averages ? BoxPool::Kind::average : BoxPool::Kind::max_of_terms,
                            op.integer("sampling_ratio", 0)},
       .inputs = {permute(images, {0, 2, 3, 1}),
                  op.builder.map(checked_row(op, load(owners), images.shape[0], "batch index")),
                  corners_and_extents(op, boxes)},
       .output = output});
}

std::string check_roi_align(const Node& node, const Graph& /*graph*/) {
  const auto samples = node.get<int64_t>("sampling_ratio", 0);
  if (samples < 0 || samples > most_bin_samples)
    return sprint("sampling_ratio={} is not supported", samples);
  const std::string reason = check_choice(node, "mode", "avg max");
  return reason.empty()
             ? check_choice(node, "coordinate_transformation_mode", "half_pixel output_half_pixel")
             : reason;
}

}  // namespace

void add_roi_align_operators(OperatorTable& table) {
  table["RoiAlign"] = {.lower = lower_roi_align,
                       .attributes =
                           "coordinate_transformation_mode mode output_height output_width "
                           "sampling_ratio spatial_scale",
                       .index_inputs = inputs_at(2),
                       .floats_only = true,
                       .check = check_roi_align,
                       .limits = "sampling_ratio is at most 256"};
}

}  // namespace embercl
