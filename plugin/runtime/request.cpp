#include "plugin/runtime/request.hpp"

#include <cstring>

#include "plugin/runtime/inputs.hpp"
#include "plugin/runtime/launch_times.hpp"
#include "plugin/runtime/programs/exit_hook.hpp"
#include "plugin/runtime/request_memory.hpp"

namespace embercl {

struct Request::State {
  enum class Phase { idle, running, finished };

  struct Binding {
    BoundPlan bound;
    uint64_t memory_version = 0;  // That its kernels point at.
  };
  static constexpr size_t most_bindings = 32;

  explicit State(std::shared_ptr<LoadedModel> loaded)
      : model(std::move(loaded)),
        queue(model->take_queue()),
        memory(*model, queue),
        inputs(model->inputs().size()),
        outputs(model->outputs().size()) {}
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
  void choose_plan();
  void place();
  void enqueue();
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
  std::string key;
  RecentTable<Binding> bindings{most_bindings};

  Phase phase = Phase::idle;
  Binding* current = nullptr;
  std::optional<FirstRun> first_run;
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
  const int64_t bytes = checked_multiply(element_count(shape), int64_t(type_size(type)));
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

void Request::State::choose_plan() {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].type == DataType::undefined) {
      fail(ErrorKind::invalid_argument, "the input \"{}\" is not set", model->inputs()[i].name);
    }
  }
  write_plan_key(inputs, model->reads_input_values(), key);
  current = bindings.find(key);
  if (current == nullptr) {
    current = &bindings.insert(key, {BoundPlan(model->executable(key, inputs), model->context())});
  }
}

void Request::State::place() {
  if (current->memory_version == memory.version()) return;
  current->bound.place(memory.placements(), model->context());
  current->memory_version = memory.version();
}

void Request::State::enqueue() {
  const BoundPlan& bound = current->bound;
  memory.arrange(bound.plan(), inputs);
  place();
  if (!bound.executable().has_run) first_run = model->begin_first_run(bound.plan());

  // In this order, the last run's outputs may be this run's inputs.
  memory.inputs().enqueue_writes(inputs);
  memory.outputs().prepare_reads();
  bound.enqueue(queue());
  memory.outputs().enqueue_reads();
  bound.enqueue_fault_read(queue(), memory.outputs().spare_word());
  describe_outputs();
  check_cl(clFlush(queue()), "start the run");
}

void Request::State::describe_outputs() {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const PlanOutput& planned = current->bound.plan().outputs[i];
    Tensor& output = outputs[i];
    output.type = planned.type;
    output.shape = planned.shape;
    output.data = planned.known ? planned.known->data : memory.outputs().staged(i);
    cl_mem buffer = memory.output_buffer(i);
    if (buffer == nullptr) continue;
    if (planned.known && output.count() > 0) {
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
  state.choose_plan();
  state.on_device([&] { state.enqueue(); });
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
  state.on_device([&] { check_cl(clFinish(state.queue()), "run the model"); });
  state.phase = State::Phase::idle;
  const BoundPlan& bound = state.current->bound;
  if (state.first_run) {
    bound.executable().has_run = true;
    state.model->end_first_run(*state.first_run);
    state.first_run.reset();
  }
  int32_t fault = 0;
  if (!bound.plan().faults.empty()) {
    std::memcpy(&fault, state.memory.outputs().spare_word(), sizeof(fault));
  }
  if (fault != 0) {
    const std::string text = bound.fault_text(fault);
    state.current = nullptr;
    state.bindings.erase(state.key);  // The next run gets a fresh state block.
    throw Error(ErrorKind::invalid_argument, text);
  }
  state.phase = State::Phase::finished;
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

const Plan& Request::plan() const {
  state_->check_finished();
  return state_->current->bound.plan();
}

std::span<const Tensor> Request::inputs() const { return state_->inputs; }

uint64_t Request::device_bytes() const { return state_->memory.device_bytes(); }

void Request::replay(size_t count) {
  State& state = *state_;
  state.check_replayable();
  state.on_device([&] {
    for (size_t i = 0; i < count; ++i) state.current->bound.enqueue(state.queue());
    check_cl(clFinish(state.queue()), "run the model");
  });
}

std::vector<LaunchTime> Request::time_launches(size_t count) {
  State& state = *state_;
  state.check_replayable();
  return state.on_device(
      [&] { return measure_launches(state.current->bound, state.model->context(), count); });
}

const std::shared_ptr<LoadedModel>& Request::model() const { return state_->model; }

}  // namespace embercl
