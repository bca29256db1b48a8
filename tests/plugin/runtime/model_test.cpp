#include "tests/plugin/runtime/scripted_compiler.hpp"

namespace embercl::scripted {
namespace {

TEST(Model, UploadsAndRepacksWeightsThenLetsGoOfThem) {
  constexpr int64_t large = 50000;
  std::weak_ptr<const void> host_copy;
  Script script;
  script.weight_plan = [&](const Target&) {
    Plan plan{.arena = {{4 * large}}, .weight_blocks = {4 * (large + 8)}};
    const Tensor original = floats(ramp(large));
    host_copy = original.owner;
    // Small neighbours out of order, with a gap that a launch fills, and one upload that comes
    // late.
    plan.steps = {Upload{floats({3, 4}), {Space::weight, 0, 12}}, Upload{original, {Space::arena}},
                  Upload{floats({}), {Space::weight}}, Upload{floats({0, 1}), {Space::weight}}};
    add_affine(plan, {Space::arena}, {Space::weight, 0, 32}, large, 1, 8);
    add_affine(plan, {Space::arena}, {Space::weight, 0, 8}, 1, 1, 2);
    plan.steps.emplace_back(Upload{floats({5, 6, 7}), {Space::arena}});
    add_affine(plan, {Space::arena}, {Space::weight, 0, 20}, 3, 1, 0);
    return plan;
  };
  script.plan = [](std::span<const Tensor>, const Target&) {
    Plan plan{.outputs = {{DataType::f32, {large + 8}}}};
    add_affine(plan, {Space::weight}, output0, large + 8, 1, 0);
    return plan;
  };
  const Model model = scripted_model(script);
  EXPECT_TRUE(host_copy.expired());
  EXPECT_EQ(model.statistics().weight_bytes, 4 * (large + 8));
  EXPECT_TRUE(values_of(model.run({})[0]) == ramp(large + 8));
}

TEST(Model, PlansAheadWhenOneShapeSettlesTheOthers) {
  Script script = doubling_script();
  script.inputs.push_back(vector_input("mask"));
  EXPECT_EQ(scripted_model(script).statistics().plans, 0);

  const Model model = scripted_model(script, {.shapes = {{"mask", {3}}}});
  EXPECT_EQ(model.statistics().plans, 1);
  model.run(std::vector{floats(ramp(3)), floats(ramp(3))});
  EXPECT_EQ(model.statistics().plans, 1);

  const auto load_misnamed = [&] { scripted_model(script, {.shapes = {{"z", {3}}}}); };
  EXPECT_EQ(error_of(load_misnamed), "the model has no input named \"z\". It has \"x\", \"mask\"");
}

// Plans a kernel that cannot be used, for as long as `wanted` says so.
Script script_with_bad_kernel(const std::function<bool(const Target&)>& wanted,
                              const std::function<void(Plan&)>& spoil) {
  Script script = doubling_script();
  script.plan = [=, good = script.plan](std::span<const Tensor> inputs, const Target& target) {
    Plan plan = good(inputs, target);
    if (wanted(target)) spoil(plan);
    return plan;
  };
  return script;
}

// Once with the first plan made while loading, and once with it made by a run.
void expect_fallback(const Script& script, const std::function<void(Target&)>& adjust,
                     const std::string& warning) {
  for (const InputShapes& shapes : {InputShapes{{"x", {3}}}, InputShapes{}}) {
    const LoggedRuntime logged;
    const Model model = scripted_model(script, {shapes, adjust}, logged.runtime);
    EXPECT_EQ(values_of(model.run(std::vector{floats(ramp(3))})[0]), ramp(3, 1, 2));
    EXPECT_PRED2(has_text, *logged.warnings, warning);
    logged.warnings->clear();
    model.run(std::vector{floats(ramp(4))});
    EXPECT_EQ(*logged.warnings, "");
  }
}

TEST(Model, DoesWithoutSm90aKernelsThatDoNotBuild) {
  const Script script =
      script_with_bad_kernel([](const Target& target) { return target.device.has_sm_90a; },
                             [](Plan& plan) {
                               plan.kernels[0] = {"broken", "not OpenCL", "", Dialect::sm_90a};
                             });
  expect_fallback(
      script, [](Target& target) { target.device.has_sm_90a = true; }, "without sm_90a");
}

TEST(Model, PlansSmallerGroupsWhenAKernelDoesNotFit) {
  const Device device = LoggedRuntime().runtime->device();
  if (device.facts.nvidia_sm != 0) GTEST_SKIP() << "NVIDIA's compiler checks the fit itself";
  const int64_t too_many = 2 * device.facts.max_work_group_size;
  const Script script = script_with_bad_kernel(
      [=](const Target& target) { return target.device.max_work_group_size >= too_many; },
      [=](Plan& plan) { std::get<Launch>(plan.steps[0]).group_size = too_many; });
  expect_fallback(
      script, [=](Target& target) { target.device.max_work_group_size = too_many; },
      "smaller kernels");

  const Script stubborn = script_with_bad_kernel(
      [](const Target&) { return true; },
      [=](Plan& plan) { std::get<Launch>(plan.steps[0]).group_size = too_many; });
  const auto load = [&] { scripted_model(stubborn, {.shapes = {{"x", {3}}}}); };
  EXPECT_PRED2(has_text, error_of(load), "needs work-groups of");
}

TEST(Model, SurvivesAFailedBuild) {
  bool broken = true;
  const Model model =
      scripted_model(script_with_bad_kernel([&](const Target&) { return broken; },
                                            [](Plan& plan) {
                                              plan.kernels[0] = {"broken", "not OpenCL"};
                                            }));
  const std::vector inputs{floats(ramp(3))};
  EXPECT_PRED2(has_text, error_of([&] { model.run(inputs); }), "broken");
  broken = false;
  EXPECT_EQ(values_of(model.run(inputs)[0]), ramp(3, 1, 2));
}

}  // namespace
}  // namespace embercl::scripted
