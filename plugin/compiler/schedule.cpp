#include "plugin/compiler/schedule.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "kernel_selector/families/selection.hpp"
#include "plugin/compiler/memory_planner.hpp"
#include "plugin/compiler/passes.hpp"

namespace embercl {
namespace {

constexpr Location fault_location{Space::state, 0, 0};

void optimize(PrimitiveGraph& graph, const Target& target) {
  remove_dead_primitives(graph);
  fuse_at_stores(graph);
  fuse_attention(graph, target);
  choose_layouts(graph, target);
  fuse_at_stores(graph);
  fuse_at_loads(graph);
  choose_halves(graph);
  convert_operands(graph, target);
  watch_halves(graph);
  split_reductions(graph, target);
  standardize_tails(graph);
}

// Counts each element once, however often it is read.
double bytes_moved(const Primitive& primitive) {
  std::vector<View> views = views_read(primitive);
  views.push_back(primitive.output);
  std::map<std::pair<BufferId, int64_t>, double> sizes;
  for (const View& view : views) {
    double bytes = double(type_size(view.type));
    for (int axis = 0; axis < view.rank(); ++axis)
      bytes *= view.strides[axis] == 0 ? 1 : double(view.shape[axis]);
    sizes[{view.buffer, view.offset}] = bytes;
  }
  double total = 0;
  for (const auto& [place, bytes] : sizes) total += bytes;
  return total;
}

class Scheduler {
 public:
  Scheduler(const PrimitiveGraph& graph, PlanKind kind, std::span<const Location> weights,
            const Target& target)
      : graph_(graph),
        kind_(kind),
        weights_(weights),
        target_(target),
        locations_(graph.buffers.size()) {}

  Plan run() {
    for (const Primitive& primitive : graph_.primitives) selections_.push_back(select(primitive));
    add_watches();
    zero_location_ = add_state(std::vector<std::byte>(max_vector_bytes));
    int64_t counters = 0;
    for (const Selection& selection : selections_)
      counters = std::max(counters, selection.counters);
    counter_location_ = add_state(std::vector<std::byte>(counters * 4));
    place_temporaries();

    for (BufferId id = 0; id < BufferId(graph_.buffers.size()); ++id) {
      const Buffer& buffer = graph_.buffers[id];
      if (buffer.role == Buffer::Role::input) plan_.inputs.push_back({false});
      if (buffer.role == Buffer::Role::weight && buffer.known)
        plan_.steps.emplace_back(Upload{*buffer.known, weights_[buffer.index]});
    }
    for (size_t step = 0; step < selections_.size(); ++step) add_launches(step);
    return std::move(plan_);
  }

 private:
  Selection select(const Primitive& primitive) const {
    try {
      return select_kernel(primitive, target_);
    } catch (const Error& error) {
      fail(error.kind(), "{}: {}", join(primitive.nodes), error.what());
    }
  }

  Location add_state(std::span<const std::byte> bytes) {
    const Location location{Space::state, 0,
                            uint64_t(round_up(int64_t(plan_.state.size()), max_vector_bytes))};
    plan_.state.resize(location.offset);
    plan_.state.insert(plan_.state.end(), bytes.begin(), bytes.end());
    return location;
  }

  void add_watches() {
    std::multimap<BufferId, int32_t> multiplied_by;
    for (const Primitive& primitive : graph_.primitives) {
      if (!primitive.in_halves) continue;
      for (const View& operand : primitive.inputs)
        multiplied_by.emplace(operand.buffer, primitive.origin);
    }
    plan_.state.resize(sizeof(int32_t));
    for (size_t step = 0; step < graph_.primitives.size(); ++step) {
      const Primitive& primitive = graph_.primitives[step];
      if (primitive.watch == HalfWatch::none) continue;
      const BufferId buffer = primitive.output.buffer;
      const std::vector<std::string>& nodes = primitive.nodes;
      Watch watch{nodes.size() == 1 ? nodes[0] : sprint("{} through {}", nodes[0], nodes.back()),
                  {graph_.buffers[buffer].origin}};
      const auto [first, last] = multiplied_by.equal_range(buffer);
      for (auto reader = first; reader != last; ++reader) watch.origins.push_back(reader->second);
      plan_.watches.push_back(std::move(watch));
      watch_locations_[step] = {Space::state, 0, plan_.state.size()};
      plan_.state.resize(plan_.state.size() + sizeof(WatchReport));
    }
  }

  void place_temporaries() {
    std::vector<Lifetime> lifetimes;
    std::map<BufferId, size_t> entries;
    for (size_t step = 0; step < selections_.size(); ++step) {
      const Primitive& primitive = graph_.primitives[step];
      std::vector<View> views = views_read(primitive);
      views.push_back(primitive.output);
      for (const View& view : views) {
        const Buffer& buffer = graph_.buffers[view.buffer];
        if (buffer.byte_size() > target_.device.max_allocation_bytes) {
          fail(ErrorKind::unsupported,
               "{}: a tensor of {} bytes is larger than the device's largest allocation, {}",
               join(primitive.nodes), buffer.byte_size(), target_.device.max_allocation_bytes);
        }
        if (buffer.role != Buffer::Role::temporary || (buffer.known && kind_ == PlanKind::run))
          continue;
        const auto [entry, is_new] = entries.emplace(view.buffer, lifetimes.size());
        if (is_new) lifetimes.push_back({buffer.byte_size(), step});
        lifetimes[entry->second].last_use = step;
      }
    }
    std::map<size_t, size_t> scratch_entries;
    for (size_t step = 0; step < selections_.size(); ++step) {
      if (selections_[step].scratch_bytes == 0) continue;
      scratch_entries[step] = lifetimes.size();
      lifetimes.push_back({selections_[step].scratch_bytes, step, step});
    }

    const MemoryLayout layout =
        plan_memory(lifetimes, Space::arena, max_shared_block_bytes(target_));
    plan_.arena_blocks = layout.blocks;
    for (const auto& [buffer, entry] : entries) arena_[buffer] = layout.locations[entry];
    for (const auto& [step, entry] : scratch_entries) scratch_[step] = layout.locations[entry];
  }

  // Brings a known buffer to the device when it is first used.
  Location place(BufferId id) {
    const Buffer& buffer = graph_.buffers[id];
    switch (buffer.role) {
      case Buffer::Role::input:
        plan_.inputs.at(buffer.index).on_device = true;
        return {Space::input, uint32_t(buffer.index)};
      case Buffer::Role::output:
        return {Space::output, uint32_t(buffer.index)};
      case Buffer::Role::weight:
        return weights_[buffer.index];
      default:
        if (buffer.known && kind_ == PlanKind::run) return add_state(buffer.known->bytes());
        if (buffer.known && buffer.count > 0)
          plan_.steps.emplace_back(Upload{*buffer.known, arena_.at(id)});
        return arena_.at(id);
    }
  }

  Location locate(const BufferArgument& argument, size_t step) {
    if (argument.buffer == zero_buffer) return zero_location_;
    if (argument.buffer == watch_buffer) return watch_locations_.at(step);
    if (argument.buffer == counter_buffer) return counter_location_;
    if (argument.buffer == scratch_buffer)
      return scratch_.contains(step) ? scratch_.at(step) : counter_location_;
    std::optional<Location>& placed = locations_[argument.buffer];
    if (!placed) placed = place(argument.buffer);
    return {placed->space, placed->block, placed->offset + argument.byte_offset};
  }

  void add_argument(const KernelArgument& argument, size_t step, std::vector<Argument>& arguments) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, BufferArgument>) {
            arguments.emplace_back(locate(value, step));
          } else if constexpr (std::is_same_v<T, FaultArgument>) {
            plan_.faults.push_back(value.message);
            arguments.insert(arguments.end(), {fault_location, int32_t(plan_.faults.size())});
          } else {
            arguments.emplace_back(value);
          }
        },
        argument);
  }

  void add_launches(size_t step) {
    Selection& selection = selections_[step];
    for (Dispatch& dispatch : selection.dispatches) {
      const auto [kernel, is_new] = kernels_.emplace(dispatch.kernel.name, plan_.kernels.size());
      if (is_new) plan_.kernels.push_back(std::move(dispatch.kernel));
      const bool is_first = &dispatch == &selection.dispatches.front();
      Launch launch{.kernel = kernel->second,
                    .groups = size_t(dispatch.groups),
                    .group_size = size_t(dispatch.group_size),
                    .nodes = graph_.primitives[step].nodes,
                    .problem = selection.problem,
                    .variant = selection.variant,
                    .candidates = selection.candidates,
                    .flops = is_first ? selection.flops : 0,
                    .bytes = is_first ? bytes_moved(graph_.primitives[step]) : 0};
      for (const KernelArgument& argument : dispatch.arguments)
        add_argument(argument, step, launch.arguments);
      plan_.steps.emplace_back(std::move(launch));
    }
  }

  const PrimitiveGraph& graph_;
  PlanKind kind_;
  std::span<const Location> weights_;
  const Target& target_;
  Plan plan_;
  std::vector<Selection> selections_;
  std::map<std::string, size_t> kernels_;
  std::map<BufferId, Location> arena_;
  std::map<size_t, Location> scratch_;
  std::vector<std::optional<Location>> locations_;
  std::map<size_t, Location> watch_locations_;
  Location zero_location_;
  Location counter_location_;
};

}  // namespace

int64_t max_shared_block_bytes(const Target& target) {
  return target.share_memory ? target.device.max_allocation_bytes : 0;
}

Plan schedule(PrimitiveGraph graph, PlanKind kind, std::span<const Location> weights,
              const Target& target) {
  optimize(graph, target);
  return Scheduler(graph, kind, weights, target).run();
}

}  // namespace embercl
