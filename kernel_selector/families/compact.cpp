#include "kernel_selector/families/families.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

// With fewer elements for each work-item, more work-groups are not worth a second launch.
constexpr int64_t least_compacted_run = 16;
constexpr int64_t compacting_groups_per_unit = 4;

}  // namespace

Selection select_for(const Compact& /*compact*/, const Primitive& primitive, const Target& target) {
  const Extent count = primitive.output.count() - 1;
  const int64_t group_size = group_size_for(target.device);
  const Extent groups = lesser(ceil_div(count, group_size * least_compacted_run),
                               target.device.compute_units * compacting_groups_per_unit);
  const auto pass = [&](bool is_last, Extent is_needed) {
    KernelWriter kernel("compact", target, group_size);
    write_source(kernel, primitive.source, {count}, {1}, 1);
    write_tail(kernel, primitive, DataType::i32, {1}, 1);
    kernel.output("totals", {scratch_buffer, DataType::i32});
    kernel.integer("count", count);
    kernel.word("groups", groups);
    kernel.word("run", ceil_div(count, groups * group_size));
    kernel.word("is_last", int(is_last));
    kernel.include("compact.cl");
    return kernel.finish(groups * is_needed);
  };
  Selection selection{.scratch_bytes = 4 * groups, .variant = "compact"};
  if (const Extent is_cut = truth_of_less(1, groups); !same(is_cut, 0))
    selection.dispatches.push_back(pass(false, is_cut));
  selection.dispatches.push_back(pass(true, 1));
  return selection;
}

}  // namespace embercl
