// One work-group for each row leaves the device idle when rows are few, and reads memory badly when
// they are interleaved, as the groups of a channels-last image are.
#include <algorithm>
#include <utility>

#include "kernel_selector/families/operand_layout.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// The axes of a Normalize in memory order, as images, pixels, groups and the channels of a group.
// The first and the third are those of its rows.
struct ImageAxes {
  Axes order;
  std::array<Extents, 4> extents;
};

std::optional<ImageAxes> as_images(const Primitive& primitive) {
  const View& output = primitive.output;
  const int row_rank = output.rank() - primitive.as<Normalize>()->column_rank;
  ImageAxes axes{memory_order(output)};
  size_t part = 0;
  for (const int axis : axes.order) {
    if (!same(output.shape[axis], 1) && (axis < row_rank) != (part % 2 == 0)) ++part;
    if (part == axes.extents.size()) return std::nullopt;
    axes.extents[part].push_back(output.shape[axis]);
  }
  return axes;
}

// Turns the primitive into a map that reads the results of a new Moments.
void split(Builder& builder, Primitive& primitive, const ImageAxes& axes) {
  const auto& [images, pixels, groups, group] = axes.extents;
  Extents channels = groups;
  channels.insert(channels.end(), group.begin(), group.end());
  const Extent channel_count = element_count(channels);
  const View moments = builder.allocate(DataType::f32, {2, element_count(images), channel_count});
  builder.emit({.operation = Moments{images, pixels, channels, element_count(group),
                                     primitive.as<Normalize>()->epsilon},
                .source = change_loads(primitive.source,
                                       [&](const View& view) { return permute(view, axes.order); }),
                .output = moments});

  Extents shape = images;
  shape.insert(shape.end(), pixels.size(), 1);
  shape.insert(shape.end(), channels.begin(), channels.end());
  const auto moment = [&](int which) {
    View view = dense_view(moments.buffer, moments.type, shape);
    view.offset = which * moments.stride(0);
    return load(broadcast(permute(view, inverse(axes.order)), primitive.output.shape));
  };
  const Expr value = cast(std::exchange(primitive.source, {}), DataType::f32);
  primitive.tail = replace_result(primitive.tail, (value - moment(0)) * moment(1));
  primitive.operation = Map{};
}

}  // namespace

void split_normalizations(PrimitiveGraph& graph, const Target& target) {
  Builder builder(graph, target);
  for (Primitive& primitive : std::exchange(graph.primitives, {})) {
    const Normalize* normalize = primitive.as<Normalize>();
    const bool standardizes =
        normalize != nullptr && normalize->kind == Normalize::Kind::standardize;
    const std::optional<ImageAxes> axes = standardizes ? as_images(primitive) : std::nullopt;
    const Extent is_split =
        axes ? needs_moments(primitive, !axes->extents[2].empty(), target.device) : 0;
    if (axes && !same(is_split, 0)) {
      if (!same(is_split, 1)) graph.primitives.emplace_back(primitive).is_active = 1 - is_split;
      builder.start(primitive.nodes);
      split(builder, primitive, *axes);
      graph.primitives.back().is_active = primitive.is_active = is_split;
    }
    graph.primitives.push_back(std::move(primitive));
  }
}

}  // namespace embercl
