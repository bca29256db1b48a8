#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/plugin/graph/test_graph.hpp"
#include "tests/plugin/runtime/scripted_compiler.hpp"

extern "C" char __executable_start, etext;  // The ends of this program's code.

namespace {
thread_local size_t host_allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(size_t size) {
  // What a driver written in C++ allocates is its own affair.
  const auto* caller = static_cast<const char*>(__builtin_return_address(0));
  if (caller >= &__executable_start && caller < &etext) ++host_allocations;
  if (void* memory = std::malloc(size == 0 ? 1 : size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace embercl::scripted {
namespace {

std::vector<float> run_on(const Model& model, const std::vector<float>& x) {
  return values_of(model.run(std::vector{floats(x)})[0]);
}

// y0 = 2a, y1 = 3b, and y2 is a's length.
Script two_way_script() {
  const auto plan = [](std::span<const Tensor> inputs, const Target&) {
    const int64_t a = inputs[0].count();
    const int64_t b = inputs[1].count();
    Plan plan{.outputs = {{DataType::f32, {a}},
                          {DataType::f32, {b}},
                          {DataType::f32, {1}, floats({float(a)})}}};
    add_affine(plan, input0, output0, a, 2, 0);
    add_affine(plan, {Space::input, 1}, {Space::output, 1}, b, 3, 0);
    return plan;
  };
  return {{vector_input("a"), vector_input("b")}, 3, plan};
}

TEST(Request, GoesBackAndForthBetweenShapesWhileItsMemoryGrows) {
  const Model model = scripted_model(doubling_script());
  for (const size_t count : {3, 1000, 3, 0, 70001, 1000, 1}) {
    EXPECT_EQ(run_on(model, ramp(count)), ramp(count, 1, 2)) << count;
  }
  EXPECT_EQ(model.statistics().plans, 5);
}

TEST(Request, ForgetsOldPlansAndMakesThemAgain) {
  const Model model = scripted_model(doubling_script());
  for (int pass = 0; pass < 2; ++pass) {
    for (size_t count = 1; count <= 100; ++count) {
      ASSERT_EQ(run_on(model, ramp(count)), ramp(count, 1, 2));
    }
  }
  EXPECT_EQ(model.statistics().plans, 200);
}

TEST(Request, AllocatesNothingForShapesThatItHasSeen) {
  const Model model = scripted_model(doubling_script());
  const std::vector small{floats(ramp(3))};
  const std::vector large{floats(ramp(50))};
  std::vector<float> y(50);
  const Model::OutputAllocator into_y = [&](size_t, DataType, const Shape&) { return y.data(); };
  const auto allocations_of_both = [&] {
    const size_t before = host_allocations;
    model.run(large, into_y);
    model.run(small, into_y);
    return host_allocations - before;
  };
  EXPECT_GT(allocations_of_both(), 0);
  EXPECT_EQ(allocations_of_both(), 0);
  EXPECT_EQ(y, ramp(50, 1, 2));
}

TEST(Request, PlansAndAllocatesNothingForANewShapeOnceItsMemoryHasGrown) {
  TestGraph test;
  const ValueId x = test.open(test.input({1}), 0);
  test.output(test.node("Sub", {x, test.node("ReduceMax", {x})}));
  const Model model(LoggedRuntime().runtime, test.graph);
  const std::vector<float> values = ramp(500);
  std::vector inputs{floats(values)};
  std::vector<float> y(values.size());
  const Model::OutputAllocator into_y = [&](size_t, DataType, const Shape&) { return y.data(); };
  const auto run = [&](int64_t count) {
    inputs[0].shape[0] = count;
    model.run(inputs, into_y);
    return y[0] == float(1 - count) && y[count - 1] == 0;
  };
  ASSERT_TRUE(run(500) && run(499));
  const size_t before = host_allocations;
  for (int64_t count = 1; count < 499; count += 7) ASSERT_TRUE(run(count)) << count;
  EXPECT_EQ(host_allocations, before);
  EXPECT_EQ(model.statistics().plans, 1);
}

TEST(Request, AllocatesNothingWhileItsStateGrowsAsFarAsBefore) {
  TestGraph test;
  const ValueId past = test.open(test.input({1}), 0);
  test.output(test.node("Concat", {past, test.input({1})}, {{"axis", int64_t{0}}}));
  Request request(Model(LoggedRuntime().runtime, test.graph));
  request.keep(0, 0, {DataType::f32, {0}});
  float token = 0;
  request.set_input(1, DataType::f32, Shape{1}, &token);
  const auto run_up_to = [&](int count) {
    for (; token < float(count); ++token) request.run();
  };
  run_up_to(50);
  request.reset_state();
  token = 0;
  run_up_to(4);
  const size_t before = host_allocations;
  run_up_to(50);
  EXPECT_EQ(host_allocations, before);
  EXPECT_EQ(values_of(request.read_state(0)), ramp(50));
}

TEST(Request, KeepsSeveralInputsAndOutputsApart) {
  for (const bool share_memory : {true, false}) {
    const Model model = scripted_model(
        two_way_script(), {.adjust_target = [&](Target& to) { to.share_memory = share_memory; }});
    // The large ones are copied in several chunks.
    for (const auto& [a, b] : {std::pair(5, 3), {0, 7}, {7, 0}, {700001, 1200007}, {2, 600000}}) {
      const auto outputs = model.run(std::vector{floats(ramp(a)), floats(ramp(b, 1))});
      EXPECT_TRUE(values_of(outputs[0]) == ramp(a, 0, 2)) << a;
      EXPECT_TRUE(values_of(outputs[1]) == ramp(b, 3, 3)) << b;
      EXPECT_EQ(values_of(outputs[2]), std::vector{float(a)});
    }
  }
}

TEST(Request, TakesItsLastOutputsAsInputs) {
  Request request(scripted_model(two_way_script()));
  const std::vector inputs{floats(ramp(3)), floats(ramp(5000))};
  request.set_inputs(inputs);
  request.run();
  request.set_inputs(std::vector{request.output(1), request.output(1)});
  request.run();
  EXPECT_EQ(values_of(request.output(0)), ramp(5000, 0, 6));
  EXPECT_EQ(values_of(request.output(1)), ramp(5000, 0, 9));
}

TEST(Request, IsDoneWithTheInputOnceStarted) {
  const Model model = scripted_model(doubling_script());
  Request first(model);
  Request second(model);
  std::vector<float> x = ramp(100000);
  first.set_input(0, DataType::f32, Shape{100000}, x.data());
  second.set_input(0, DataType::f32, Shape{100000}, x.data());
  first.start();
  std::ranges::fill(x, 4);
  second.start();
  EXPECT_PRED2(has_text, error_of([&] { second.start(); }), "Wait for it");
  while (!second.is_done()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  second.wait();
  first.wait();
  EXPECT_TRUE(values_of(first.output(0)) == ramp(100000, 1, 2));
  EXPECT_TRUE(values_of(second.output(0)) == ramp(100000, 9, 0));
}

TEST(Request, PlansByValueWhereThePlannerReadsValues) {
  const auto plan = [](std::span<const Tensor> inputs, const Target&) {
    return Plan{.inputs = {{.on_device = false}},
                .outputs = {{DataType::f32, {1}, inputs[0].clone()}}};
  };
  const Model model =
      scripted_model({.inputs = {vector_input("x", 1)}, .plan = plan, .reads_input_values = true});
  for (const float x : {1.0F, 2.0F, 1.0F}) EXPECT_EQ(run_on(model, {x}), std::vector{x});
  EXPECT_EQ(model.statistics().plans, 2);
}

TEST(Request, FailsWithAKernelsFaultAndThenRunsAgain) {
  const auto plan = [](std::span<const Tensor>, const Target&) {
    Plan plan{.outputs = {{DataType::f32, {2}}}};
    add_checked_copy(plan, input0, output0, 2);
    return plan;
  };
  Request request(scripted_model({{vector_input("x", 2)}, 1, plan}));
  std::vector<float> x{1, -1};
  request.set_input(0, DataType::f32, Shape{2}, x.data());
  EXPECT_EQ(error_of([&] { request.run(); }), "negative");
  EXPECT_PRED2(has_text, error_of([&] { request.output(0); }), "no finished run");
  x[1] = 5;
  request.run();
  EXPECT_EQ(values_of(request.output(0)), x);
}

TEST(Request, SurvivesAFailedAllocationAndAFailedLaunch) {
  Script script = doubling_script();
  script.plan = [doubling = script.plan](std::span<const Tensor> inputs, const Target& target) {
    Plan plan = doubling(inputs, target);
    if (inputs[0].count() == 2) plan.arena[0].bytes = target.device.max_allocation_bytes + 1;
    if (inputs[0].count() == 3) std::get<Launch>(plan.steps[1]).group_size = 8;
    std::get<Launch>(plan.steps[1]).work = std::make_shared<Work>(Work{{"Add node \"last\""}});
    return plan;
  };
  Request request(scripted_model(script));
  const std::vector<float> x = ramp(4);
  const auto run = [&](int64_t count) {
    request.set_input(0, DataType::f32, Shape{count}, x.data());
    request.run();
  };
  run(4);
  EXPECT_PRED2(has_text, error_of([&] { run(2); }), "the activations need a buffer of");
  EXPECT_PRED2(has_text, error_of([&] { run(3); }), "Add node \"last\": CL_INVALID_WORK_GROUP");
  run(4);
  EXPECT_EQ(values_of(request.output(0)), ramp(4, 1, 2));
}

TEST(Request, SaysWhatInputWasExpected) {
  Request request(scripted_model(doubling_script()));
  const float x = 0;
  const auto set = [&](size_t index, DataType type, const Shape& shape, const void* data) {
    return error_of([&] { request.set_input(index, type, shape, data); });
  };
  EXPECT_EQ(set(0, DataType::i32, {1}, &x), "the input \"x\" must have type f32, but has i32");
  EXPECT_EQ(set(0, DataType::f32, {1, 1}, &x),
            "the input \"x\" must have shape [n], but has [1, 1]");
  EXPECT_PRED2(has_text, set(0, DataType::f32, {-1}, &x), "negative extent");
  EXPECT_PRED2(has_text, set(0, DataType::f32, {INT64_MAX}, &x), "does not fit");
  EXPECT_PRED2(has_text, set(0, DataType::f32, {1}, nullptr), "has no data");
  EXPECT_PRED2(has_text, set(1, DataType::f32, {1}, &x), "It has \"x\"");
  EXPECT_EQ(error_of([&] { request.run(); }), "the input \"x\" is not set");
}

TEST(Request, EightThreadsShareAModel) {
  const Model model = scripted_model(doubling_script());
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&, t] {
      for (size_t i = 0; i < 50; ++i) {
        const size_t count = 1 + (i * 7 + t) % 23;
        if (run_on(model, ramp(count, float(t))) == ramp(count, float(2 * t + 1), 2)) ++right;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(right, 400);
}

}  // namespace
}  // namespace embercl::scripted
