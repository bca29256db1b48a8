#include <array>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {

Selection select_for(const LinearAttention& attention, const Primitive& primitive,
                     const Target& target) {
  const View& queries = primitive.inputs[0];
  const View& output = primitive.output;
  const Extent items = output.shape[0] * output.shape[1] * output.extent(-1);
  // Its work-items are few and long, so small groups spread them over the device.
  const int64_t group_size = group_size_for(target.device, target.device.is_cpu ? 1 : 32);
  KernelWriter kernel("linear_attention", target, group_size);
  constexpr std::array names{"query", "key", "value", "first", "scale", "rate"};
  for (size_t i = 0; i < names.size(); ++i) {
    const View& view = primitive.inputs[i];
    std::vector<int> groups(view.rank() - 1, 1);
    groups[0] = 2;
    write_source(kernel, cast(load(view), DataType::f32), view.shape, groups, 1, names.at(i));
  }
  write_tail(kernel, primitive, DataType::f32, {2, 1, 1}, 1);
  kernel.define("KEY_SIZE", pin(queries.extent(-1)));
  kernel.define("CORRECTS", attention.corrects);
  kernel.define("IS_CPU", target.device.is_cpu);
  kernel.integer("steps", queries.shape[2]);
  kernel.integer("group", queries.shape[3]);
  kernel.integer("items", items);
  kernel.divisor("columns", output.extent(-1));
  kernel.include("linear_attention.cl");
  return {.dispatches = {kernel.finish(ceil_div(items, group_size))},
          .variant = "linear_attention",
          .flops = {items, queries.shape[2], queries.extent(-1), 2 * queries.shape[3] + 5}};
}

}  // namespace embercl
