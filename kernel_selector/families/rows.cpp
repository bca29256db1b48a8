// The kernels in which several work-items, the lanes, gather one statistic of a row.
#include <algorithm>
#include <bit>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/families/long_sums.hpp"
#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

// The largest state that combine.cl keeps for a work-item.
constexpr int64_t lane_state_bytes = 16;

// From this many elements on, memory bandwidth matters more than latency. Where neighbouring rows
// are neighbours in memory, a work-group then takes many rows with few lanes each.
constexpr int64_t large_reduction = 1 << 20;
constexpr int64_t lanes_across_rows = 8;
constexpr int64_t longest_lane = 256;  // In steps.

constexpr int64_t reduce_block = 256;  // BLOCK in reduce.cl.

int64_t row_group_size(const DeviceFacts& device, int64_t on_gpu) {
  return group_size_for(
      device, std::clamp<int64_t>(device.local_memory_bytes / lane_state_bytes, 1, on_gpu));
}

// Enough lanes to fill the device, and at least `fewest`, but no more than a row has steps.
int64_t lanes_per_row(const DeviceFacts& device, int64_t group_size, int64_t rows, int64_t steps,
                      int64_t fewest) {
  if (device.is_cpu) return 1;
  const int64_t to_fill = ceil_div(device.compute_units * 1024, rows);
  const int64_t lanes =
      std::min({std::max(to_fill, fewest), std::max<int64_t>(steps, 1), group_size});
  return int64_t(std::bit_ceil(uint64_t(lanes)));
}

// Whether the fastest axis in memory of the expression's largest load is one of its last `rank`.
bool reads_along_rows(const Expr& source, int rank) {
  const View* largest = nullptr;
  const auto reach = [](const View& view) {
    return offset_range(view).second - offset_range(view).first;
  };
  for (const Term* term : terms_of(source)) {
    if (term->op != Op::load || term->view.buffer < 0) continue;
    if (largest == nullptr || reach(term->view) > reach(*largest)) largest = &term->view;
  }
  if (largest == nullptr) return false;
  for (int axis = -rank; axis < 0; ++axis) {
    if (largest->extent(axis) > 1 && largest->stride(axis) == 1) return true;
  }
  return false;
}

void write_lanes(KernelWriter& kernel, int64_t group_size, int64_t lanes, bool adjacent,
                 int64_t rows) {
  kernel.define("COOPERATIVE", !kernel.target().device.is_cpu);
  kernel.integer("rows", rows);
  kernel.integer("lanes", lanes);
  kernel.integer("lane_pitch", adjacent ? 1 : group_size / lanes);
  kernel.integer("row_pitch", adjacent ? lanes : 1);
}

}  // namespace

int64_t reduction_parts(const Primitive& primitive, const DeviceFacts& device) {
  const Reduce& reduce = *primitive.as<Reduce>();
  const int64_t rows = primitive.output.count();
  const int64_t columns = element_count(reduce.reduced);
  if (device.is_cpu || reduce.kind >= Reduce::Kind::arg_max || rows * columns < large_reduction)
    return 1;
  const int64_t lanes =
      reads_along_rows(primitive.source, int(reduce.reduced.size())) ? 256 : lanes_across_rows;
  const int64_t steps = columns / lanes;
  return steps < 64
             ? 1
             : std::clamp<int64_t>(device.compute_units * 2048 / (rows * lanes), 1, steps / 16);
}

Selection select_for(const Reduce& reduce, const Primitive& primitive, const Target& target) {
  const DataType type = primitive.source->type;
  const int kept_rank = primitive.output.rank();
  const int reduced_rank = int(reduce.reduced.size());
  Shape shape = primitive.output.shape;
  shape.insert(shape.end(), reduce.reduced.begin(), reduce.reduced.end());
  const int64_t rows = primitive.output.count();
  const int64_t columns = element_count(reduce.reduced);

  using enum Reduce::Kind;
  const bool finds_index = reduce.kind >= arg_max;
  const bool finds_max =
      reduce.kind == max || reduce.kind == arg_max || reduce.kind == arg_max_last;

  const int64_t group_size = row_group_size(target.device, 256);
  const bool adjacent = reads_along_rows(primitive.source, reduced_rank);
  int64_t most_lanes = ceil_div(columns, 4);
  if (!adjacent && rows * columns >= large_reduction) {
    most_lanes = std::min(most_lanes, std::max(lanes_across_rows, columns / longest_lane));
  }
  const int64_t lanes =
      lanes_per_row(target.device, group_size, rows, most_lanes, adjacent ? 32 : 1);
  KernelWriter kernel("reduce", target, group_size);
  write_source(kernel, primitive.source, shape, {kept_rank, reduced_rank}, 1);
  write_tail(kernel, primitive, finds_index ? DataType::i64 : type, {kept_rank}, 1);
  write_lanes(kernel, group_size, lanes, adjacent, rows);
  kernel.define("REDUCE_KIND", reduce.kind == sum       ? "SUM"
                               : reduce.kind == product ? "PRODUCT"
                               : finds_max              ? "MAXIMUM"
                                                        : "MINIMUM");
  kernel.define("FINDS_INDEX", finds_index);
  kernel.define("LAST_INDEX", reduce.kind >= arg_max_last);
  kernel.scalar("neutral", neutral_value(reduce.kind, type), type);
  kernel.integer("columns", columns);
  kernel.define("LONG_SUMS", reduce.kind == sum && is_float(type) &&
                                 is_long_sum(target.device, columns / reduce_block));
  kernel.define("BLOCK", reduce_block);
  kernel.include("reduce_state.cl");
  kernel.include("cascade.cl");
  kernel.include("combine.cl");
  kernel.include("reduce.cl");
  return {.dispatches = {kernel.finish(ceil_div(rows, group_size / lanes))},
          .variant = "reduce",
          .flops = double(rows) * double(columns)};
}

Selection select_for(const Normalize& normalize, const Primitive& primitive, const Target& target) {
  const Shape& shape = primitive.output.shape;
  const std::vector<int> groups{int(shape.size()) - normalize.column_rank, normalize.column_rank};
  const int64_t columns = element_count(std::span(shape).last(normalize.column_rank));
  const int64_t rows = primitive.output.count() / columns;

  const int64_t group_size = row_group_size(target.device, 128);
  const bool adjacent = reads_along_rows(primitive.source, normalize.column_rank);
  KernelWriter kernel("normalize", target, group_size);
  const int widest = adjacent ? natural_width(primitive.output.type) : 1;
  const int width = write_source(kernel, primitive.source, shape, groups, widest);
  write_tail(kernel, primitive, DataType::f32, groups, width);
  const int64_t lanes =
      lanes_per_row(target.device, group_size, rows, columns / width, adjacent ? 32 : 1);
  write_lanes(kernel, group_size, lanes, adjacent, rows);
  kernel.define("NORMALIZE_KIND", int(normalize.kind));
  kernel.define("HIDDEN_ROWS_ARE_ZERO", normalize.hidden_rows_are_zero);
  kernel.integer("columns", columns);
  kernel.scalar("epsilon", {0, normalize.epsilon}, DataType::f32);
  kernel.define("LONG_SUMS", is_long_sum(target.device, columns));
  kernel.include("normalize_state.cl");
  kernel.include("cascade.cl");
  kernel.include("combine.cl");
  kernel.include("normalize.cl");
  return {.dispatches = {kernel.finish(ceil_div(rows, group_size / lanes))},
          .variant = "normalize",
          .flops = 5.0 * double(primitive.output.count())};
}

}  // namespace embercl
