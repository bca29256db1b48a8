#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {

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
