#include "kernel_selector/families/families.hpp"
#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {

int64_t most_argument_bytes(const Expr& tail, int axes) {
  const int64_t rank = axes + 1;
  const int64_t tensor = 16;
  int64_t bytes = 4 + 12 * rank + (tensor + 4 * rank) + (tensor + 4);  // With a store and a watch.
  for (const Term* term : terms_of(tail)) {
    if (term->op == Op::scalar) bytes += 8;
    if (term->op == Op::load) bytes += tensor + 4 * rank;
    if (term->op == Op::fetch || term->op == Op::require) bytes += tensor + 8;
  }
  return bytes;
}

Selection select_for_maps(std::span<const Primitive> maps, const Target& target) {
  const int64_t group_size = group_size_for(target.device);
  KernelWriter kernel("map", target, group_size);
  if (maps.size() > 1) kernel.share_buffers();
  std::vector<std::string> parts;
  Extent all_runs = 0;
  for (Primitive map : maps) {
    // Neighbouring work-items store to neighbouring addresses.
    const Axes order = memory_order(map.output);
    map.tail = change_loads(map.tail, [&](const View& view) { return permute(view, order); });
    map.output = permute(map.output, order);
    const std::string name = parts.empty() ? "tail" : sprint("part{}_tail", parts.size());
    const int width = write_tail(kernel, map, DataType::f32, {map.output.rank()},
                                 natural_width(map.output.type), name);
    const Extent runs = map.output.count() / width;
    kernel.integer(name + "_runs", runs);
    all_runs += runs;
    parts.push_back(sprint("PART({}, {})", name, width));
  }
  kernel.define("PARTS", join(parts, " "));
  kernel.include("map.cl");
  return {.dispatches = {kernel.finish(ceil_div(all_runs, group_size))}, .variant = "map"};
}

Selection select_for(const Map& /*map*/, const Primitive& primitive, const Target& target) {
  return select_for_maps({&primitive, 1}, target);
}

}  // namespace embercl
