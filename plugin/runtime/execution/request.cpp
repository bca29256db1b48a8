#include "plugin/runtime/execution/request.hpp"

#include "base/os/exit_hook.hpp"
#include "plugin/runtime/execution/inputs.hpp"
#include "plugin/runtime/execution/launch_times.hpp"
#include "plugin/runtime/execution/request_memory.hpp"
#include "plugin/runtime/execution/run_status.hpp"

namespace embercl {

struct Request::State {
  enum class Phase { idle, running, finished };

  struct Binding {
    BoundPlan bound;
    RunStatus status{bound.plan()};
    ArenaLayout arena;
    uint64_t memory_version = 0;  // That its kernels point at.
    bool was_replayed = false;
  };
  // Overflow hides what lies behind it, so it can take a run for each layer to find it all.
  static constexpr int most_partial_widenings = 32;
  static constexpr size_t most_bindings = 32;

  explicit State(std::shared_ptr<LoadedModel> loaded)
      : model(std::move(loaded)),
        queue(model->take_queue()),
        memory(*model, queue),
        inputs(model->inputs().size()),
        outputs(model->outputs().size()),
        host_outputs(outputs.size()) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (phase == Phase::running) clFinish(queue());
  }

  void check_not_running() const;
  void check_finished() const;
  void check_replayable() const;
  void set_input(size_t index, DataType type, std::span<const int64_t> shape, const void* data,
                 cl_mem buffer);
  void choose_plan(std::span<const Tensor> given);
  Binding& bind(std::span<const Tensor> given);
  void enqueue(bool sends_inputs);
  void finish();
  void describe_outputs();

  // After a failure in the driver nothing on the device is trusted, and memory may be short.
  template <class Work>
  auto on_device(const Work& work) {
    try {
      return work();
    } catch (...) {
      clFinish(queue());
      phase = Phase::idle;
      first_run.reset();
      current = nullptr;
      bindings.clear();
      memory.release();
      throw;
    }
  }

  std::shared_ptr<LoadedModel> model;
  cl::CommandQueue queue;
  RequestMemory memory;
  std::vector<Tensor> inputs;  // Of undefined type until they are set.
  std::vector<Tensor> outputs;
  std::vector<std::vector<std::byte>> host_outputs;  // Those that follow from open extents.
  std::vector<Tensor> read_inputs;  // Copies of those whose values the current plan has read.
  PlanKey key;                      // That the current binding has the sizes of.
  PlanKey next_key;
  std::vector<int64_t> values;
  RecentList<Binding> bindings{most_bindings};
  uint64_t generation = 0;  // Of the model, when the bindings were made.

  Phase phase = Phase::idle;
  Binding* current = nullptr;
  Repeat rarest_due = Repeat::once;  // What of its steps the next run must take.
  std::optional<CacheHold> first_run;
  cl::Event end_marker;  // Enqueued only when someone polls.

  // A CPU driver compiles and runs kernels on threads that would crash as the process is torn down.
  ExitHook finish_at_exit{[this] { clFinish(queue()); }};
};

void Request::State::check_not_running() const {
  if (phase == Phase::running) {
    fail(ErrorKind::invalid_argument, "the request is running. Wait for it first");
  }
}

void Request::State::check_finished() const {
  check_not_running();
  if (phase == Phase::idle) fail(ErrorKind::invalid_argument, "the request has no finished run");
}

void Request::State::check_replayable() const {
  check_finished();
  if (current->memory_version != memory.version()) {
    fail(ErrorKind::invalid_argument, "the request's buffers were changed after its last run");
  }
}

void Request::State::set_input(size_t index, DataType type, std::span<const int64_t> shape,
                               const void* data, cl_mem buffer) {
  check_not_running();
  const Value& port = port_at(model->inputs(), "input", index);
  check_input(port, type, shape);
  const int64_t bytes = byte_size(type, element_count(shape));
  if (data == nullptr && bytes > 0) {
    if (buffer == nullptr) {
      fail(ErrorKind::invalid_argument, "the input \"{}\" has no data", port.name);
    }
    if (model->reads_input_values()[index]) {
      fail(ErrorKind::invalid_argument,
           "the input \"{}\" must be in host memory, as shapes depend on its values", port.name);
    }
  }
  memory.set_input_buffer(index, buffer, bytes);
  Tensor& input = inputs[index];
  input.type = type;
  if (shape.data() != input.shape.data()) input.shape.assign(shape.begin(), shape.end());
  input.data = static_cast<const std::byte*>(data);
}

void Request::State::choose_plan(std::span<const Tensor> given) {
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].type == DataType::undefined) {
      fail(ErrorKind::invalid_argument, "the input \"{}\" is not set", model->inputs()[i].name);
    }
  }
  if (const uint64_t present = model->generation(); std::exchange(generation, present) != present) {
    current = nullptr;
    bindings.clear();
  }
  const std::vector<bool>& reads_values = model->reads_input_values();
  next_key.assign(given, reads_values);
  if (current != nullptr && next_key == key) return;
  std::swap(key, next_key);
  current = &bind(given);
  for (size_t i = 0; i < given.size(); ++i) {
    if (!reads_values[i]) continue;
    read_inputs.resize(given.size());
    read_inputs[i] = given[i].clone();
  }
}

Request::State::Binding& Request::State::bind(std::span<const Tensor> given) {
  const Binding* last = std::exchange(current, nullptr);
  Binding* found = bindings.find(
      [&](const Binding& binding) { return binding.bound.executable().serves(key, values); });
  // Another plan has used the arena, unless this one was the last.
  rarest_due =
      std::min(rarest_due, found != nullptr && found == last ? Repeat::each_shape : Repeat::once);
  while (found == nullptr || !found->bound.resize(values)) {
    std::shared_ptr<Executable> executable = model->executable(key, given, values);
    if (found != nullptr && &found->bound.executable() == executable.get()) continue;
    if (found != nullptr) bindings.erase(found);
    rarest_due = Repeat::once;
    found = &bindings.insert({BoundPlan(std::move(executable), model->context(),
                                        memory.placements(), model->prepares_all())});
  }
  return *found;
}

void Request::State::enqueue(bool sends_inputs) {
  BoundPlan& bound = current->bound;
  if (sends_inputs) memory.arrange_inputs(bound.plan(), inputs);
  if (memory.arrange_results(bound, current->arena, rarest_due != Repeat::each_run))
    rarest_due = Repeat::once;
  if (std::exchange(current->memory_version, memory.version()) != memory.version())
    bound.note_new_memory();
  if (std::exchange(current->was_replayed, false) || rarest_due == Repeat::once)
    current->status.enqueue_reset(queue(), memory.placements().status);
  if (const std::vector<KernelLaunch> launches = bound.first_launches(); !launches.empty())
    first_run = model->begin_first_run(launches);

  // In this order, the last run's outputs may be this run's inputs.
  if (sends_inputs) memory.inputs().enqueue_writes(inputs);
  memory.outputs().prepare_reads();
  bound.enqueue(queue(), std::exchange(rarest_due, Repeat::each_run));
  memory.outputs().enqueue_reads();
  describe_outputs();
  check_cl(clFlush(queue()), "start the run");
}

void Request::State::finish() {
  on_device([&] { check_cl(clFinish(queue()), "run the model"); });
  phase = Phase::idle;
  current->bound.note_finished();
  if (first_run) first_run->done();
  first_run.reset();
  model->note_result();
}

void Request::State::describe_outputs() {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const PlanOutput& planned = current->bound.plan().outputs[i];
    Tensor& output = outputs[i];
    output.type = planned.type;
    output.shape.clear();
    for (const Size extent : planned.shape)
      output.shape.push_back(extent.at(current->bound.values()));
    if (planned.table) planned.table->write_to(host_outputs[i], current->bound.values());
    output.data = planned.known   ? planned.known->data
                  : planned.table ? host_outputs[i].data()
                                  : memory.staged_output(i);
    cl_mem buffer = memory.output_buffer(i);
    if (buffer == nullptr) continue;
    if (!planned.on_device() && output.count() > 0) {
      check_cl(clEnqueueWriteBuffer(queue(), buffer, CL_FALSE, 0, output.byte_size(), output.data,
                                    0, nullptr, nullptr),
               "copy an output to its buffer");
    }
    output.data = nullptr;
  }
}

Request::Request(std::shared_ptr<LoadedModel> model)
    : state_(std::make_unique<State>(std::move(model))) {}
Request::Request(Request&&) noexcept = default;
Request& Request::operator=(Request&&) noexcept = default;
Request::~Request() = default;

void Request::set_input(size_t index, DataType type, std::span<const int64_t> shape,
                        const void* data) {
  state_->set_input(index, type, shape, data, nullptr);
}

void Request::set_inputs(std::span<const Tensor> inputs) {
  if (inputs.size() != state_->inputs.size()) {
    fail(ErrorKind::invalid_argument, "the model has {} inputs, but {} were given",
         state_->inputs.size(), inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    set_input(i, inputs[i].type, inputs[i].shape, inputs[i].data);
  }
}

void Request::set_input_buffer(size_t index, DataType type, std::span<const int64_t> shape,
                               cl_mem buffer) {
  state_->set_input(index, type, shape, nullptr, buffer);
}

void Request::set_output_buffer(size_t index, cl_mem buffer) {
  state_->check_not_running();
  port_at(state_->model->outputs(), "output", index);
  state_->memory.set_output_buffer(index, buffer);
}

void Request::start() {
  State& state = *state_;
  state.check_not_running();
  state.phase = State::Phase::idle;
  state.end_marker = cl::Event();
  state.choose_plan(state.inputs);
  state.on_device([&] { state.enqueue(true); });
  state.phase = State::Phase::running;
}

bool Request::is_done() {
  State& state = *state_;
  if (state.phase != State::Phase::running) return true;
  if (state.end_marker() == nullptr) {
    check_cl(clEnqueueMarkerWithWaitList(state.queue(), 0, nullptr, &state.end_marker()),
             "poll the run");
    check_cl(clFlush(state.queue()), "poll the run");
  }
  cl_int status = CL_COMPLETE;
  check_cl(clGetEventInfo(state.end_marker(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
                          &status, nullptr),
           "poll the run");
  return status <= CL_COMPLETE;  // Errors are negative.
}

void Request::wait() {
  State& state = *state_;
  if (state.phase != State::Phase::running) return;
  for (int widenings = 0;; ++widenings) {
    state.finish();
    try {
      state.current->status.check(state.memory.staged_status(), ErrorKind::invalid_argument);
      state.phase = State::Phase::finished;
      return;
    } catch (const UnfitHalves& unfit) {
      state.rarest_due = Repeat::once;
      state.model->widen(unfit, widenings >= State::most_partial_widenings);
    } catch (const Error&) {
      state.rarest_due = Repeat::once;
      throw;
    }
    // The inputs are still on the device, where the application's own may have changed.
    std::vector<Tensor> planned_for = state.inputs;
    for (size_t i = 0; i < state.read_inputs.size(); ++i) {
      if (state.model->reads_input_values()[i]) planned_for[i] = state.read_inputs[i];
    }
    state.choose_plan(planned_for);
    state.on_device([&] { state.enqueue(false); });
  }
}

void Request::run() {
  start();
  wait();
}

const Tensor& Request::output(size_t index) const {
  port_at(state_->model->outputs(), "output", index);
  if (state_->phase != State::Phase::running) state_->check_finished();
  return state_->outputs[index];
}

void Request::check_finished() const { state_->check_finished(); }

PlanReport Request::report() const {
  state_->check_finished();
  return report_plan(state_->current->bound.plan(), state_->current->bound.values());
}

std::span<const Tensor> Request::inputs() const { return state_->inputs; }

uint64_t Request::device_bytes() const { return state_->memory.device_bytes(); }

void Request::replay(size_t count) {
  State& state = *state_;
  state.check_replayable();
  state.current->was_replayed = true;
  state.on_device([&] {
    for (size_t i = 0; i < count; ++i) state.current->bound.enqueue(state.queue());
    check_cl(clFinish(state.queue()), "run the model");
  });
}

std::vector<LaunchTime> Request::time_launches(size_t count) {
  State& state = *state_;
  state.check_replayable();
  state.current->was_replayed = true;
  return state.on_device(
      [&] { return measure_launches(state.current->bound, state.model->context(), count); });
}

const std::shared_ptr<LoadedModel>& Request::model() const { return state_->model; }

}  // namespace embercl
