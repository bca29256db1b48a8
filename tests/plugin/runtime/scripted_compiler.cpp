#include "tests/plugin/runtime/scripted_compiler.hpp"

#include <bit>

#include "kernel_selector/primitives/trace.hpp"
#include "plugin/compiler/plan_key.hpp"

namespace embercl {
namespace {

const KernelSource test_kernel{"scripted", R"(
__kernel __attribute__((reqd_work_group_size(16, 1, 1))) void scripted(
    __global char* x_block, __global char* y_block, __global char* status_block, uint16 words) {
  const int count = words.s0, scale_bits = words.s1, bias_bits = words.s2;
  const int delay = words.s3, checked = words.s4;
  const ulong x_offset = words.s6, y_offset = words.s8, status_offset = words.sa;
  const int i = get_global_id(0);
  if (i >= count) return;
  const float x = ((__global float*)(x_block + x_offset))[i];
  float idle = x;
  for (int round = 0; round < delay; ++round) idle = idle * 0.5f + 1.0f;
  if (delay > 0 && idle < 0) return;  // Never, but NVIDIA's compiler drops even a volatile loop.
  if (checked && x < 0) *(__global int*)(status_block + status_offset) = 1;
  ((__global float*)(y_block + y_offset))[i] = x * as_float(scale_bits) + as_float(bias_bits);
})"};

void add_test_launch(Plan& plan, Location x, Location y, int64_t count, float scale, float bias,
                     int32_t delay, bool checked) {
  const Sizes words{count, std::bit_cast<int32_t>(scale), std::bit_cast<int32_t>(bias), delay,
                    checked};
  plan.kernels = {test_kernel};
  plan.steps.emplace_back(Launch{0, ceil_div(count, 16), 16, {x, y, {Space::status}}, words});
}

class ScriptedPlanner : public Planner {
 public:
  ScriptedPlanner(scripted::Script script, Target target)
      : script_(std::move(script)),
        target_(std::move(target)),
        reads_values_(script_.inputs.size(), script_.reads_input_values) {}

  const std::vector<bool>& reads_values() const override { return reads_values_; }

  Plan plan(std::span<const Tensor> inputs, std::string* /*primitives*/) const override {
    Plan plan = script_.plan(inputs, target_);
    plan.inputs.resize(inputs.size());
    PlanKey key;
    key.assign(inputs, reads_values_);
    Trace trace;
    Extents variables;
    for (const int64_t value : key.variables) variables.push_back(trace.variable("", value));
    pin(variables);
    plan.sizes = trace.program();
    plan.sizes.evaluate(key.variables, plan.example);
    return plan;
  }

  std::shared_ptr<const Planner> retarget(Target target) const override {
    return std::make_shared<const ScriptedPlanner>(script_, std::move(target));
  }

 private:
  scripted::Script script_;
  Target target_;
  std::vector<bool> reads_values_;
};

}  // namespace

namespace scripted {

Model scripted_model(const Script& script, ModelOptions options, std::shared_ptr<Runtime> runtime) {
  Graph graph;
  for (const Value& input : script.inputs) graph.inputs.push_back(graph.add_value(input));
  for (size_t i = 0; i < script.outputs; ++i) {
    graph.outputs.push_back(graph.add_value({sprint("y{}", i)}));
  }
  options.compile = [&](const Graph& /*graph*/, const Target& target) {
    Script kept = script;
    kept.weight_plan = nullptr;
    return Compilation{script.weight_plan(target),
                       std::make_shared<const ScriptedPlanner>(std::move(kept), target)};
  };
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
  plan.faults = {"negative"};
  add_test_launch(plan, x, y, count, 1, 0, 0, true);
}

Script doubling_script() {
  return {{vector_input("x")}, 1, [](std::span<const Tensor> inputs, const Target&) {
            const int64_t count = inputs[0].count();
            const Location scratch{Space::arena, 0, 64};
            Plan plan{.outputs = {{DataType::f32, {count}}}, .arena = {{64 + 4 * count}}};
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
