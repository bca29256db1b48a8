#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {

Selection select_for(const Map& /*map*/, const Primitive& primitive, const Target& target) {
  // Neighbouring work-items store to neighbouring addresses.
  const Axes order = memory_order(primitive.output);
  Primitive ordered = primitive;
  ordered.tail =
      change_loads(primitive.tail, [&](const View& view) { return permute(view, order); });
  ordered.output = permute(primitive.output, order);

  const int64_t group_size = group_size_for(target.device);
  KernelWriter kernel("map", target, group_size);
  const int width = write_tail(kernel, ordered, DataType::f32, {ordered.output.rank()},
                               natural_width(ordered.output.type));
  const Extent runs = ordered.output.count() / width;
  kernel.integer("runs", runs);
  kernel.include("map.cl");
  return {.dispatches = {kernel.finish(ceil_div(runs, group_size))}, .variant = "map"};
}

}  // namespace embercl
