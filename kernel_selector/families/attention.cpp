// Attention that never stores its scores.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/families/long_sums.hpp"
#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/families/split_work.hpp"
#include "kernel_selector/writer/addressing.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

constexpr int64_t attention_group_size = 128;
constexpr int64_t query_group_size = 256;
constexpr int64_t few_queries = 4;
constexpr int64_t most_key_splits = 32;
constexpr int64_t max_head_size = 128;
constexpr int64_t keys_in_one_mma = 16;

enum class AttentionEngine { fma, mma, query };

struct AttentionVariant {
  AttentionEngine engine;
  int64_t queries;   // In one work-group.
  int64_t key_size;  // Both sizes are padded.
  int64_t value_size;

  bool is_for_one_query() const { return engine == AttentionEngine::query; }
  std::string kernel() const {
    return is_for_one_query()               ? "attention_query"
           : engine == AttentionEngine::mma ? "attention_mma"
                                            : "attention_fma";
  }
  std::string name() const {
    return is_for_one_query() ? kernel() : sprint("{}_{}", kernel(), queries);
  }
  int64_t group_size() const {
    return is_for_one_query() ? query_group_size : attention_group_size;
  }
  // How many keys it adds up before their sum joins the total.
  int64_t keys_at_once() const {
    return is_for_one_query()               ? query_group_size
           : engine == AttentionEngine::mma ? keys_in_one_mma
                                            : 1;
  }

  // As the kernels declare it.
  int64_t local_bytes() const {
    if (is_for_one_query()) return key_size * 4 + query_group_size * (4 + 16 + 1);
    if (engine == AttentionEngine::mma) return 64 * (key_size + 8 + value_size + 8) * 2;
    return ((queries + 32) * (key_size + 4) + 32 * value_size + queries * (36 + 8)) * 4;
  }
};

// The tiled ones, from the largest.
std::vector<AttentionVariant> attention_variants(const DeviceFacts& device, DataType type,
                                                 int64_t key_size, int64_t value_size) {
  const int64_t multiple = left_operand_multiple(type);
  if (device.is_cpu || device.max_work_group_size < attention_group_size || !is_float(type) ||
      std::max(key_size, value_size) > max_head_size || std::min(key_size, value_size) == 0 ||
      key_size % multiple != 0 || value_size % multiple != 0) {
    return {};
  }
  std::vector<AttentionVariant> variants;
  if (type == DataType::f16 && device.nvidia_sm >= 80) {
    variants.push_back(
        {AttentionEngine::mma, 64, round_up(key_size, 16), round_up(value_size, 16)});
  } else {
    for (const int64_t queries : {64, 32, 16}) {
      variants.push_back(
          {AttentionEngine::fma, queries, round_up(key_size, 4), round_up(value_size, 32)});
    }
  }
  std::erase_if(variants, [&](const AttentionVariant& variant) {
    return variant.local_bytes() >= device.local_memory_bytes;
  });
  return variants;
}

KernelWriter write_attention(const Attention& attention, const Primitive& primitive,
                             const Target& target, const AttentionVariant& variant) {
  const View& queries = primitive.inputs[0];
  const View& keys = primitive.inputs[1];
  const View& values = primitive.inputs[2];
  const int batch_rank = queries.rank() - 2;
  const Extent m = queries.extent(-2);
  const Extent n = keys.extent(-2);
  KernelWriter kernel("attention", target, variant.group_size());
  const bool on_tensor_cores = variant.engine == AttentionEngine::mma;
  kernel.element_type(queries.type);
  Extents scores = queries.shape;
  scores.back() = n;
  write_source(kernel, primitive.source, scores, {batch_rank, 1, 1}, 1);
  write_tail(kernel, primitive, DataType::f32, {batch_rank, 1, 1}, on_tensor_cores ? 2 : 4);
  const std::vector<std::string> operands{"queries", "keys", "values"};
  write_batch_offsets(kernel, operands, primitive.inputs, batch_rank);
  for (size_t i = 0; i < operands.size(); ++i) {
    kernel.input(operands[i], primitive.inputs[i]);
    kernel.integer(operands[i] + "_pitch", primitive.inputs[i].stride(-2));
  }
  kernel.define("TILE_M", variant.queries);
  kernel.define("KEY_SIZE", variant.key_size);
  kernel.define("VALUE_SIZE", variant.value_size);
  kernel.define("NAN_ROWS_ARE_ZERO", attention.nan_rows_are_zero);
  kernel.define("HIDDEN_ROWS_ARE_ZERO", attention.hidden_rows_are_zero);
  kernel.integer("m", m);
  kernel.integer("n", n);
  kernel.integer("key_size", keys.extent(-1));
  kernel.integer("value_size", values.extent(-1));
  kernel.divisor("tiles_m", ceil_div(m, variant.queries));
  write_sums(kernel, queries.type, is_long_sum(target.device, n / variant.keys_at_once()));
  kernel.include("attention_softmax.cl");
  if (on_tensor_cores) kernel.include("tensor_core.cl");
  return kernel;
}

// The work-groups of a query share its keys, as far as compute units would else be idle.
void add_for_few_queries(const KernelWriter& started, const AttentionVariant& variant,
                         Extent queries, Extent keys, Extent is_chosen, Selection& selection) {
  const DeviceFacts& device = started.target().device;
  const bool in_one_launch = combines_in_one_launch(device);
  const int64_t room = 2 * device.compute_units;
  const Extent wanted = greater(1, lesser(most_key_splits, room / queries));
  // A second launch costs as much as a few rounds over the keys.
  const int64_t fewest_keys = query_group_size * (in_one_launch ? 1 : 4);
  const Extent share = greater(fewest_keys, round_up(ceil_div(keys, wanted), query_group_size));
  const Extent splits = ceil_div(keys, share);
  const Extent is_split = truth_of_less(1, splits) * is_chosen;
  const auto add = [&](Extent groups_per_query, Extent split_keys, Extent is_needed) {
    KernelWriter kernel = started;
    write_splits(kernel, splits, DataType::f32);
    kernel.divisor("groups_per_query", groups_per_query);
    kernel.word("split_keys", split_keys);
    kernel.include("attention_query.cl");
    selection.dispatches.push_back(kernel.finish(queries * groups_per_query * is_needed));
  };
  add(splits, share, is_chosen);
  if (same(is_split, 0)) return;
  selection.scratch_bytes = queries * splits * is_split * (variant.value_size + 4) * 4;
  if (in_one_launch) {
    selection.counters = room;
  } else {
    add(1, 0, is_split);
  }
}

}  // namespace

bool has_attention_kernel(const DeviceFacts& device, DataType type, int64_t key_size,
                          int64_t value_size) {
  return !attention_variants(device, type, key_size, value_size).empty();
}

Selection select_for(const Attention& attention, const Primitive& primitive, const Target& target) {
  const View& queries = primitive.inputs[0];
  const View& keys = primitive.inputs[1];
  const Extent key_size = keys.extent(-1);
  const Extent value_size = primitive.inputs[2].extent(-1);
  const Extent m = queries.extent(-2);
  std::vector<AttentionVariant> variants =
      attention_variants(target.device, queries.type, pin(key_size), pin(value_size));

  const size_t tiled = variants.size();
  const AttentionVariant for_one{
      AttentionEngine::query, 1, pin(key_size),
      int64_t(std::bit_ceil(uint64_t(std::max<int64_t>(pin(value_size), 32))))};
  if (target.device.max_work_group_size >= query_group_size &&
      for_one.local_bytes() < target.device.local_memory_bytes) {
    variants.push_back(for_one);
  }

  Menu menu{
      .problem = sprint("attention {} batch={{}} m={{}} n={{}} d={{}}", type_name(queries.type)),
      .indifferent_size = 2};
  for (size_t i = 0; i < variants.size(); ++i) {
    const bool may_be_few = m.fixed().value_or(1) <= few_queries;
    menu.variants.push_back(
        {variants[i].name(), i < tiled ? i == 0 || i + 1 == tiled : may_be_few});
  }
  menu.cost = [tiled, largest = variants.front().queries, units = target.device.compute_units](
                  size_t index, std::span<const int64_t> sizes) -> std::optional<double> {
    const int64_t count = sizes[1];
    if (index == tiled && count > 8 * few_queries) return std::nullopt;
    if (index == tiled) return count <= few_queries ? -HUGE_VAL : HUGE_VAL;
    // The largest tile, unless it leaves compute units idle.
    return sizes[0] * ceil_div(count, largest) < units ? -double(index) : double(index);
  };
  const Extent batch = element_count(std::span(queries.shape).first(queries.rank() - 2));
  const Extent n = keys.extent(-2);
  Selection selection{.choice = choose(std::move(menu), {batch, m, n, key_size}, target.tuning),
                      .flops = {2 * batch * m, n, key_size + value_size}};
  for (size_t i = 0; i < variants.size(); ++i) {
    if (!selection.choice.is_possible[i]) continue;
    KernelWriter kernel = write_attention(attention, primitive, target, variants[i]);
    const Extent groups = batch * ceil_div(m, variants[i].queries);
    if (variants[i].is_for_one_query()) {
      add_for_few_queries(kernel, variants[i], groups, n, selection.choice.is(i), selection);
    } else {
      kernel.include(variants[i].kernel() + ".cl");
      selection.dispatches.push_back(kernel.finish(groups * selection.choice.is(i)));
    }
  }
  for (Dispatch& dispatch : selection.dispatches) dispatch.kernel.small = false;
  return selection;
}

}  // namespace embercl
