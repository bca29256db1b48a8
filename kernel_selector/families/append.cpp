#include <array>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {

void write_appends(KernelWriter& kernel, std::span<const Primitive> appends) {
  const View& first_rows = appends[0].inputs[0];
  write_source(kernel, load(first_rows), first_rows.shape, {first_rows.rank()}, 1, "first_row");
  kernel.append(
      "INLINE int first_new_row(int entry, PARAMETERS) {\n"
      "  int row;\n"
      "  first_row_compute(0, &row, entry, ARGUMENTS);\n"
      "  return row;\n"
      "}\n");
  for (size_t i = 0; i < appends.size(); ++i) {
    const std::string name = std::array{"key", "value"}.at(i);
    const Extents& added = appends[i].as<Append>()->added;
    write_source(kernel, appends[i].source, added, {int(added.size())}, 1, name + "_source");
    write_tail(kernel, appends[i], DataType::f32, {first_rows.rank(), 2}, 1, name + "_tail");
  }
}

Selection select_for_appends(std::span<const Primitive> appends, const Target& target) {
  const int64_t group_size = group_size_for(target.device);
  KernelWriter kernel("append", target, group_size);
  kernel.share_buffers();
  write_appends(kernel, appends);
  const View& cache = appends[0].output;
  const Extent entries = appends[0].inputs[0].count();
  const Extent added = element_count(appends[0].as<Append>()->added) / entries;
  const Extent groups_per_entry = greater(1, ceil_div(added, group_size));
  kernel.word("added", added);
  kernel.word("row_size", cache.extent(-1));
  kernel.word("entry_size", cache.extent(-2) * cache.extent(-1));
  kernel.divisor("groups_per_entry", groups_per_entry);
  kernel.define("CACHES", appends.size() == 1 ? "APPEND(key)" : "APPEND(key) APPEND(value)");
  kernel.include("append.cl");
  return {.dispatches = {kernel.finish(entries * groups_per_entry)}, .variant = "append"};
}

Selection select_for(const Append& /*append*/, const Primitive& primitive, const Target& target) {
  return select_for_appends({&primitive, 1}, target);
}

}  // namespace embercl
