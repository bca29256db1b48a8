// A pointwise convolution reads each element once for each column of tiles, so it can afford to
// apply the map before it: a normalization with its activation, or the gate of a squeeze-and-
// excitation. That result then never reaches memory.
#include <algorithm>

#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/writer/expr_writer.hpp"
#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// For a convolution's own arguments, and for what alignment adds.
constexpr int64_t convolution_argument_bytes = 512;

bool is_cheap(const Term* term) {
  using enum Op;
  constexpr std::array cheap{load, scalar, cast, add, subtract, multiply, minimum, maximum, clamp};
  return std::ranges::count(cheap, term->op) > 0 && is_float(term->type);
}

// Of a view that has the shape of a convolution's input.
bool varies_over_pixels(const View& view) {
  return std::ranges::any_of(Axes{2, 3, 4}, [&](int axis) {
    return is_long(view.shape[axis]) && !same(view.strides[axis], 0);
  });
}

// Has the convolution read the one image that the map reads, and compute the map from that.
bool take_map(Primitive& convolution, Primitive map, const DeviceFacts& device) {
  const View left = convolution.inputs[0];
  std::optional<View> image;
  bool suits = std::ranges::all_of(terms_of(map.tail), is_cheap);
  map.tail = replace_leaves(map.tail, [&](const Term& leaf) {
    if (leaf.op != Op::load) return Expr();
    const std::optional<View> view = reindex(leaf.view, map.output, left);
    if (view && !varies_over_pixels(*view)) return load(*view);
    suits = suits && view && view->buffer >= 0 && (!image || same(*image, *view));
    image = view;
    return result(leaf.type);
  });
  const int64_t bytes = convolution_argument_bytes + most_tail_bytes(map.tail, left.rank()) +
                        most_tail_bytes(convolution.tail, left.rank());
  if (!suits || !image || image->type != left.type || bytes > device.max_argument_bytes ||
      !has_aligned_rows(*image, left_operand_multiple(left.type))) {
    return false;
  }
  convolution.inputs[0] = *image;
  convolution.prologue = std::make_shared<const Primitive>(std::move(map));
  return true;
}

}  // namespace

void fuse_into_convolutions(PrimitiveGraph& graph, const Target& target) {
  Dataflow dataflow(graph);
  const std::vector<bool> follows_inputs = find_what_follows_inputs(graph);
  for (size_t reader = 0; reader < graph.primitives.size(); ++reader) {
    Primitive& convolution = graph.primitives[reader];
    if (convolution.as<Convolution>() == nullptr || !takes_map_before(convolution, target.device))
      continue;
    const View& left = convolution.inputs[0];
    const std::optional<size_t> writer = dataflow.only_writer(reader, left);
    if (!writer || !follows_inputs[left.buffer] ||
        std::ranges::count(buffers_read(convolution), left.buffer) != 1)
      continue;
    const Primitive& map = graph.primitives[*writer];
    if (map.as<Map>() != nullptr && same(map.is_active, 1) &&
        take_map(convolution, map, target.device))
      dataflow.merge(*writer, reader);
  }
  dataflow.compact();
}

}  // namespace embercl
