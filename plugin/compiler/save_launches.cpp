// A token of a language model takes a GPU less time than its launches take the host. These passes
// change no result's place or type, so they come last.
#include <algorithm>
#include <map>
#include <utility>

#include "kernel_selector/devices/profile.hpp"
#include "kernel_selector/families/operand_layout.hpp"
#include "kernel_selector/writer/expr_writer.hpp"
#include "plugin/compiler/dataflow.hpp"
#include "plugin/compiler/in_place.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

// For a multiply's own arguments, and for what alignment adds.
constexpr int64_t multiply_argument_bytes = 384;
constexpr int64_t padding_bytes = 128;
// No device gains from more, and the runtime tracks no more.
constexpr int64_t most_joined_bytes = 4096;

Extent rows_of(const View& view) {
  return element_count(std::span(view.shape).first(view.rank() - 1));
}

bool may_have_one_row(const Primitive& multiply) {
  const MatMul* matmul = multiply.as<MatMul>();
  if (matmul != nullptr ? matmul->batch_rank > 0 : multiply.as<CompressedMatMul>() == nullptr)
    return false;
  return rows_of(multiply.inputs[0]).resolved().factor() == 1;
}

bool computes_rows_of(const Primitive& writer, const View& left) {
  const Normalize* normalize = writer.as<Normalize>();
  const bool scales = normalize != nullptr && normalize->column_rank == 1 &&
                      (normalize->kind == Normalize::Kind::root_mean_square ||
                       normalize->kind == Normalize::Kind::standardize);
  const View& output = writer.output;
  return (scales || writer.as<Map>() != nullptr) && same(writer.is_active, 1) &&
         output.rank() > 0 && is_row_major(output) && is_row_major(left) &&
         same(output.count(), left.count()) && same(output.offset, left.offset) &&
         same(output.extent(-1), left.extent(-1));
}

Primitive first_row_of(Primitive writer) {
  const auto first_row = [](const View& view) {
    return View{view.buffer, view.type, {view.extent(-1)}, {view.stride(-1)}, view.offset};
  };
  writer.source = change_loads(writer.source, first_row);
  writer.tail = change_loads(writer.tail, first_row);
  writer.output = first_row(writer.output);
  return writer;
}

// Whether the two fit the arguments of one kernel.
bool fit_together(const Primitive& prologue, const Primitive& multiply, const DeviceFacts& device) {
  return multiply_argument_bytes + most_source_bytes(prologue.source, 1) +
             most_tail_bytes(prologue.tail, 1) +
             most_tail_bytes(multiply.tail, multiply.output.rank()) <=
         device.max_argument_bytes;
}

// Sorts consecutive maps by how many of the others they wait for, and joins neighbours that do not
// wait for each other. The copy of a cache's unused rows stays alone, so that a run can leave it
// out.
void join_run(const PrimitiveGraph& graph, std::span<Primitive> maps, const DeviceFacts& device) {
  std::map<BufferId, int> ready_at;
  std::multimap<std::pair<int, bool>, Primitive> by_depth;
  for (Primitive& map : maps) {
    int depth = 0;
    for (const BufferId read : buffers_read(map)) depth = std::max(depth, ready_at[read]);
    ready_at[map.output.buffer] = std::max(ready_at[map.output.buffer], depth + 1);
    const bool is_alone = copied_output(graph, map).has_value();
    by_depth.emplace(std::pair(depth, is_alone), std::move(map));
  }
  const int64_t room = std::min(device.max_argument_bytes, most_joined_bytes) - padding_bytes;
  auto place = maps.begin();
  std::vector<BufferId> written;  // By each map of the launch that can still grow.
  const auto is_written = [&](BufferId buffer) { return std::ranges::count(written, buffer) > 0; };
  int64_t bytes = 0;
  for (auto& [key, map] : by_depth) {
    const bool is_alone = key.second;
    const int64_t own = most_tail_bytes(map.tail, map.output.rank());
    map.joins_previous = !written.empty() && !is_alone && bytes + own <= room &&
                         std::ssize(written) < profile_of(device).most_joined_maps &&
                         std::ranges::none_of(buffers_read(map), is_written);
    if (!map.joins_previous) written.clear();
    if (!is_alone) written.push_back(map.output.buffer);
    bytes = map.joins_previous ? bytes + own : own;
    *place++ = std::move(map);
  }
}

}  // namespace

void add_prologues(PrimitiveGraph& graph, const Target& target) {
  const Dataflow dataflow(graph);
  const std::vector<bool> follows_inputs = find_what_follows_inputs(graph);
  std::map<size_t, Primitive> for_one_row;
  for (size_t reader = 0; reader < graph.primitives.size(); ++reader) {
    Primitive& multiply = graph.primitives[reader];
    if (!may_have_one_row(multiply) || !takes_prologue(multiply, target.device)) continue;
    const View& left = multiply.inputs[0];
    const std::optional<size_t> index = dataflow.only_writer(reader, left);
    if (!index || !follows_inputs[left.buffer] ||
        std::ranges::count(buffers_read(multiply), left.buffer) != 1)
      continue;
    Primitive& writer = graph.primitives[*index];
    if (!computes_rows_of(writer, left) || !fit_together(writer, multiply, target.device)) continue;
    Primitive& fused = for_one_row[reader] = multiply;
    fused.prologue = std::make_shared<const Primitive>(first_row_of(writer));
    fused.nodes.insert(fused.nodes.begin(), writer.nodes.begin(), writer.nodes.end());
    fused.is_active = truth_of_less(rows_of(left), 2);
    writer.is_active = multiply.is_active = 1 - fused.is_active;
  }
  std::vector<Primitive> before = std::exchange(graph.primitives, {});
  for (size_t i = 0; i < before.size(); ++i) {
    if (!same(before[i].is_active, 0)) graph.primitives.push_back(std::move(before[i]));
    if (for_one_row.contains(i)) graph.primitives.push_back(std::move(for_one_row.at(i)));
  }
}

void join_maps(PrimitiveGraph& graph, const Target& target) {
  if (profile_of(target.device).most_joined_maps == 1) return;
  // The others do not run each time.
  const std::vector<bool> follows_inputs = find_what_follows_inputs(graph);
  const auto may_join = [&](const Primitive& map) {
    return map.as<Map>() != nullptr && same(map.is_active, 1) && follows_inputs[map.output.buffer];
  };
  const auto end = graph.primitives.end();
  for (auto first = graph.primitives.begin();
       (first = std::find_if(first, end, may_join)) != end;) {
    const auto last = std::find_if_not(first, end, may_join);
    join_run(graph, {first, last}, target.device);
    first = last;
  }
}

}  // namespace embercl
