#include "tests/plugin/runtime/scripted_compiler.hpp"

#include <bit>

namespace embercl {
namespace {

thread_local const scripted::Script* script_being_compiled = nullptr;

const KernelSource test_kernel{"scripted", R"(
__kernel __attribute__((reqd_work_group_size(16, 1, 1))) void scripted(
    __global char* x_block, ulong x_offset, __global char* y_block, ulong y_offset,
    __global char* state_block, ulong state_offset, int count, int scale_bits, int bias_bits,
    int delay, int checked) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const float x = ((__global float*)(x_block + x_offset))[i];
  float idle = x;
  for (int round = 0; round < delay; ++round) idle = idle * 0.5f + 1.0f;
  if (delay > 0 && idle < 0) return;  // Never, but NVIDIA's compiler drops even a volatile loop.
  if (checked && x < 0) *(__global int*)(state_block + state_offset) = 1;
  ((__global float*)(y_block + y_offset))[i] = x * as_float(scale_bits) + as_float(bias_bits);
})"};

void add_test_launch(Plan& plan, Location x, Location y, int64_t count, float scale, float bias,
                     int32_t delay, bool checked) {
  std::vector<Argument> arguments{x, y, Location{Space::state}};
  arguments.insert(arguments.end(), {int32_t(count), std::bit_cast<int32_t>(scale),
                                     std::bit_cast<int32_t>(bias), delay, int32_t(checked)});
  plan.kernels = {test_kernel};
  plan.steps.emplace_back(Launch{0, size_t(ceil_div(count, 16)), 16, std::move(arguments)});
}

}  // namespace

struct Planner::State {
  scripted::Script script;
  Target target;
};

bool Planner::reads_input_values(size_t) const { return state_->script.reads_input_values; }

Plan Planner::plan(std::span<const Tensor> inputs) const {
  Plan plan = state_->script.plan(inputs, state_->target);
  plan.inputs.resize(inputs.size());
  return plan;
}

Planner Planner::retarget(Target target) const {
  return Planner(std::make_shared<const State>(State{state_->script, std::move(target)}));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is the compiler's.
Compilation compile_graph(Graph /*graph*/, const Target& target) {
  Planner::State state{*script_being_compiled, target};
  state.script.weight_plan = nullptr;
  return {script_being_compiled->weight_plan(target),
          Planner(std::make_shared<const Planner::State>(std::move(state)))};
}

namespace scripted {

Model scripted_model(const Script& script, const ModelOptions& options,
                     std::shared_ptr<Runtime> runtime) {
  Graph graph;
  for (const Value& input : script.inputs) graph.inputs.push_back(graph.add_value(input));
  for (size_t i = 0; i < script.outputs; ++i) {
    graph.outputs.push_back(graph.add_value({sprint("y{}", i)}));
  }
  script_being_compiled = &script;
  return {runtime ? std::move(runtime) : LoggedRuntime().runtime, std::move(graph), options};
}

LoggedRuntime::LoggedRuntime(const Options& options, Progress progress) {
  const auto keep = [text = warnings, mutex = std::make_shared<std::mutex>()](
                        LogLevel, std::string_view message) {
    const std::lock_guard lock(*mutex);
    *text += sprint("{}\n", message);
  };
  runtime =
      std::make_shared<Runtime>(parse_config(options), RuntimeOptions{keep, std::move(progress)});
}

void add_affine(Plan& plan, Location x, Location y, int64_t count, float scale, float bias,
                int32_t delay) {
  add_test_launch(plan, x, y, count, scale, bias, delay, false);
}

void add_checked_copy(Plan& plan, Location x, Location y, int64_t count) {
  plan.state.resize(4);
  plan.faults = {"negative"};
  add_test_launch(plan, x, y, count, 1, 0, 0, true);
}

Script doubling_script() {
  return {{vector_input("x")}, 1, [](std::span<const Tensor> inputs, const Target&) {
            const int64_t count = inputs[0].count();
            const Location scratch{Space::arena, 0, 64};
            Plan plan{.outputs = {{DataType::f32, {count}}},
                      .arena_blocks = {uint64_t(64 + 4 * count)}};
            add_affine(plan, input0, scratch, count, 2, 0);
            add_affine(plan, scratch, output0, count, 1, 1);
            return plan;
          }};
}

Value vector_input(std::string name, int64_t extent) {
  return {std::move(name), DataType::f32, std::vector<Dimension>{{extent, extent < 0 ? "n" : ""}}};
}

Tensor floats(const std::vector<float>& values) {
  return Tensor::from_values(DataType::f32, {int64_t(values.size())}, values);
}

std::vector<float> values_of(const Tensor& tensor) {
  std::vector<float> values(tensor.count());
  std::ranges::copy(tensor.bytes(), reinterpret_cast<std::byte*>(values.data()));
  return values;
}

std::vector<float> ramp(size_t count, float start, float step) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = start + step * float(i);
  return values;
}

}  // namespace scripted
}  // namespace embercl
