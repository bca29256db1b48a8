#include "plugin/compiler/schedule.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "kernel_selector/families/selection.hpp"
#include "plugin/compiler/in_place.hpp"
#include "plugin/ops/evaluate.hpp"

namespace embercl {
namespace {

// Counts each element once, however often it is read.
Extent bytes_moved(std::span<const View> views) {
  Extent total = 0;
  for (auto view = views.begin(); view != views.end(); ++view) {
    const auto starts_alike = [&](const View& other) {
      return other.buffer == view->buffer && same(other.offset, view->offset);
    };
    if (std::any_of(view + 1, views.end(), starts_alike)) continue;
    Extent bytes = type_size(view->type);
    for (int axis = 0; axis < view->rank(); ++axis) {
      if (!same(view->strides[axis], 0)) bytes *= view->shape[axis];
    }
    total += bytes;
  }
  return total;
}

bool is_fixed(const Dispatch& dispatch) {
  const auto stays = [](const BufferArgument& tensor) {
    return tensor.byte_offset.fixed().has_value();
  };
  return dispatch.groups.fixed() && is_fixed(dispatch.words) &&
         std::ranges::all_of(dispatch.tensors, stays);
}

// One selection for a primitive and those that join it.
struct Task {
  std::span<const Primitive> primitives;
  std::vector<View> views;  // Those that they read and write.
  Selection selection;
  Location scratch{Space::state};
  Repeat repeat = Repeat::once;

  std::vector<std::string> nodes() const {
    std::vector<std::string> all;
    for (const Primitive& primitive : primitives)
      all.insert(all.end(), primitive.nodes.begin(), primitive.nodes.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }
};

class Scheduler {
 public:
  Scheduler(const PrimitiveGraph& graph, PlanKind kind, std::span<const Location> weights,
            const Target& target)
      : graph_(graph),
        kind_(kind),
        weights_(weights),
        target_(target),
        repeats_(graph.buffers.size(), Repeat::once),
        locations_(graph.buffers.size()) {}

  Plan run() {
    const auto end = graph_.primitives.end();
    for (auto first = graph_.primitives.begin(); first != end;) {
      const auto last = std::find_if_not(first + 1, end, std::mem_fn(&Primitive::joins_previous));
      add_tasks({std::exchange(first, last), last});
    }
    add_watches();
    zero_location_ = add_state(std::vector<std::byte>(max_vector_bytes));
    int64_t counters = 0;
    for (const Task& task : tasks_) counters = std::max(counters, task.selection.counters);
    counter_location_ = add_state(std::vector<std::byte>(counters * 4));
    find_repeats();
    place_temporaries();

    for (const Buffer& buffer : graph_.buffers) {
      if (buffer.role == Buffer::Role::input) plan_.inputs.push_back({false});
      if (buffer.role == Buffer::Role::weight && buffer.known)
        plan_.steps.emplace_back(Upload{*buffer.known, weights_[buffer.index]});
    }
    for (const Task& task : tasks_) add_launches(task);
    return std::move(plan_);
  }

 private:
  void add_tasks(std::span<const Primitive> primitives) {
    std::vector<View> views;
    for (const Primitive& primitive : primitives) {
      std::ranges::move(views_read(primitive), std::back_inserter(views));
      views.push_back(primitive.output);
    }
    try {
      for (const View& view : views) {
        plan_.has_halves = plan_.has_halves || view.type == DataType::f16;
        const Extent bytes = graph_.buffers[view.buffer].byte_size();
        if (bytes <= target_.device.max_allocation_bytes) continue;
        fail(ErrorKind::unsupported,
             "a tensor of {} bytes is larger than the device's largest allocation, {}", bytes,
             target_.device.max_allocation_bytes);
      }
      for (Selection& selection : select_kernels(primitives, target_))
        tasks_.push_back({primitives, views, std::move(selection)});
    } catch (const Error& error) {
      fail(error.kind(), "{}: {}", join(Task{primitives}.nodes()), error.what());
    }
  }

  Location add_state(std::span<const std::byte> bytes) {
    const int64_t offset = round_up(std::ssize(plan_.state), max_vector_bytes);
    plan_.state.resize(offset);
    plan_.state.insert(plan_.state.end(), bytes.begin(), bytes.end());
    return {Space::state, 0, offset};
  }

  void add_watches() {
    std::multimap<BufferId, int32_t> multiplied_by;
    for (const Primitive& primitive : graph_.primitives) {
      if (!primitive.in_halves) continue;
      for (const View& operand : primitive.inputs)
        multiplied_by.emplace(operand.buffer, primitive.origin);
    }
    const auto add = [&](const Primitive& store, std::optional<int32_t> reader) {
      if (store.watch == HalfWatch::none) return;
      const BufferId buffer = store.output.buffer;
      const std::vector<std::string>& nodes = store.nodes;
      Watch watch{nodes.size() == 1 ? nodes[0] : sprint("{} through {}", nodes[0], nodes.back()),
                  {graph_.buffers[buffer].origin}};
      const auto [first, last] = multiplied_by.equal_range(buffer);
      for (auto other = first; other != last; ++other) watch.origins.push_back(other->second);
      if (reader) watch.origins.push_back(*reader);
      plan_.watches.resize(std::max<size_t>(plan_.watches.size(), store.watch_index + 1));
      plan_.watches[store.watch_index] = std::move(watch);
    };
    for (const Primitive& primitive : graph_.primitives) {
      add(primitive, std::nullopt);
      if (primitive.maps_input()) add(*primitive.prologue, primitive.origin);
    }
  }

  // All writers of a buffer run as often as the most frequent.
  void find_repeats() {
    for (size_t id = 0; id < repeats_.size(); ++id) {
      const Buffer& buffer = graph_.buffers[id];
      if (buffer.open)
        repeats_[id] = buffer.open->follows_run ? Repeat::each_run : Repeat::each_shape;
      if (buffer.role == Buffer::Role::input || buffer.role == Buffer::Role::output ||
          kind_ == PlanKind::weights) {
        repeats_[id] = Repeat::each_run;
      }
    }
    for (const Task& task : tasks_) {
      Repeat repeat = Repeat::once;
      for (const View& view : task.views) repeat = std::max(repeat, repeats_[view.buffer]);
      for (const Dispatch& dispatch : task.selection.dispatches) {
        if (repeat == Repeat::once && !is_fixed(dispatch)) repeat = Repeat::each_shape;
      }
      for (const Primitive& primitive : task.primitives) repeats_[primitive.output.buffer] = repeat;
    }
    for (Task& task : tasks_) task.repeat = repeats_[task.primitives.front().output.buffer];
  }

  Location add_to_arena(Extent bytes, size_t step) {
    plan_.arena.push_back({size_of(bytes), step, step});
    return {Space::arena, uint32_t(plan_.arena.size() - 1)};
  }

  void place_temporaries() {
    plan_.max_block_bytes = max_shared_block_bytes(target_);
    for (size_t step = 0; step < tasks_.size(); ++step) {
      Task& task = tasks_[step];
      for (const View& view : task.views) {
        const Buffer& buffer = graph_.buffers[view.buffer];
        if (buffer.role != Buffer::Role::temporary || (buffer.known && kind_ == PlanKind::run))
          continue;
        if (!arena_.contains(view.buffer))
          arena_[view.buffer] = add_to_arena(buffer.byte_size(), step);
        ArenaTensor& tensor = plan_.arena[arena_[view.buffer].block];
        tensor.last_use = std::max(tensor.last_use, step);
        // It must outlast the runs that do not write it. A replay writes no table.
        if (repeats_[view.buffer] < task.repeat || (buffer.open && buffer.open->follows_run))
          tensor = {tensor.bytes, 0, tasks_.size()};
      }
      if (!same(task.selection.scratch_bytes, 0))
        task.scratch = add_to_arena(task.selection.scratch_bytes, step);
    }
  }

  // Brings what the host has to the device when it is first used.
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
        if (buffer.open) {
          Table table = plan_table(*buffer.open, buffer.type, buffer.count);
          table.destination = arena_.at(id);
          plan_.steps.emplace_back(std::move(table));
        }
        return arena_.at(id);
    }
  }

  Location locate(const BufferArgument& argument, const Task& task) {
    if (argument.buffer == zero_buffer) return zero_location_;
    if (argument.buffer == fault_buffer) return {Space::status};
    if (argument.buffer == watch_buffer)
      return {Space::status, 0, size_of(argument.byte_offset + watch_offset(0))};
    if (argument.buffer == counter_buffer) return counter_location_;
    if (argument.buffer == scratch_buffer)
      return {task.scratch.space, task.scratch.block, size_of(argument.byte_offset)};
    std::optional<Location>& placed = locations_[argument.buffer];
    if (!placed) placed = place(argument.buffer);
    return {placed->space, placed->block, size_of(argument.byte_offset + placed->offset.factor)};
  }

  void add_launches(const Task& task) {
    const Selection& selection = task.selection;
    const auto work = std::make_shared<const Work>(
        Work{task.nodes(), selection.choice.menu, selection.variant,
             sizes_of(selection.choice.sizes), size_of(selection.choice.variant),
             sizes_of(selection.flops), size_of(bytes_moved(task.views))});
    for (const Dispatch& dispatch : selection.dispatches) {
      const auto [kernel, is_new] = kernels_.try_emplace(dispatch.kernel, plan_.kernels.size());
      if (is_new) plan_.kernels.push_back(write_kernel(dispatch.kernel));
      Launch launch{.kernel = kernel->second,
                    .groups = size_of(dispatch.groups),
                    .group_size = size_t(dispatch.group_size),
                    .words = sizes_of(dispatch.words),
                    .anchors = dispatch.anchors,
                    .repeat = task.repeat,
                    .work = work};
      if (task.primitives.size() == 1) launch.copies_to = copied_output(graph_, task.primitives[0]);
      for (const BufferArgument& tensor : dispatch.tensors)
        launch.tensors.push_back(locate(tensor, task));
      for (const auto& [message, word] : dispatch.faults) {
        plan_.faults.push_back(message);
        launch.words[word] = std::ssize(plan_.faults);
      }
      plan_.steps.emplace_back(std::move(launch));
    }
  }

  const PrimitiveGraph& graph_;
  PlanKind kind_;
  std::span<const Location> weights_;
  const Target& target_;
  Plan plan_;
  std::vector<Task> tasks_;
  std::map<KernelRecipe, size_t> kernels_;
  std::vector<Repeat> repeats_;  // By buffer: how often it is written.
  std::map<BufferId, Location> arena_;
  std::vector<std::optional<Location>> locations_;
  Location zero_location_;
  Location counter_location_;
};

}  // namespace

Table plan_table(const OpenTable& table, DataType type, Extent count) {
  const auto write_elements = [type](std::span<const int64_t> bits, std::byte* bytes) {
    write_bits(type, bits, bytes);
  };
  return {sizes_of(table.arguments),
          table.write ? table.write : write_elements,
          size_of(count * type_size(type)),
          {},
          table.follows_run};
}

int64_t max_shared_block_bytes(const Target& target) {
  return target.share_memory ? target.device.max_allocation_bytes : 0;
}

Plan schedule(const PrimitiveGraph& graph, PlanKind kind, std::span<const Location> weights,
              const Target& target) {
  return Scheduler(graph, kind, weights, target).run();
}

}  // namespace embercl
