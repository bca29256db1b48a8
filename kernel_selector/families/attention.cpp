// Attention that never stores its scores.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernel_selector/families/families.hpp"
#include "kernel_selector/families/long_sums.hpp"
#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/writer/addressing.hpp"
#include "kernel_selector/writer/expr_writer.hpp"

namespace embercl {
namespace {

constexpr int64_t attention_group_size = 128;
constexpr int64_t query_group_size = 256;
constexpr int64_t few_queries = 4;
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
  kernel.include(variant.kernel() + ".cl");
  return kernel;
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
    const Extent groups = batch * ceil_div(m, variants[i].queries) * selection.choice.is(i);
    selection.dispatches.push_back(
        write_attention(attention, primitive, target, variants[i]).finish(groups));
    selection.dispatches.back().kernel.small = false;
  }
  return selection;
}

}  // namespace embercl
