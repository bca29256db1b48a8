// Runs plans written by hand on the real runtime and driver. So a test can also give the runtime a
// kernel that is wrong, does not build, or does not fit. Each plan serves one set of shapes.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <mutex>

#include "plugin/compiler/compiler.hpp"
#include "plugin/runtime/execution/request.hpp"

namespace embercl::scripted {

struct Script {
  std::vector<Value> inputs;
  size_t outputs = 1;
  std::function<Plan(std::span<const Tensor>, const Target&)> plan;
  std::function<Plan(const Target&)> weight_plan = [](const Target&) { return Plan{}; };
  bool reads_input_values = false;
};

Model scripted_model(const Script& script, ModelOptions options = {},
                     std::shared_ptr<Runtime> runtime = nullptr);

// A runtime that keeps its warnings.
struct LoggedRuntime {
  explicit LoggedRuntime(const Options& options = {}, Progress progress = {});
  std::shared_ptr<std::string> warnings = std::make_shared<std::string>();
  std::shared_ptr<Runtime> runtime;
};

inline constexpr Location input0{Space::input};
inline constexpr Location output0{Space::output};

// These two share one kernel, as each build takes seconds.

// Sets y[i] = x[i] * scale + bias for i < count, after `delay` rounds of idle arithmetic.
void add_affine(Plan& plan, Location x, Location y, int64_t count, float scale, float bias,
                int32_t delay = 0);
// Sets y[i] = x[i] for i < count, and raises the fault "negative" if one is.
void add_checked_copy(Plan& plan, Location x, Location y, int64_t count);

// One f32 input "x" of shape [n], and y = 2x + 1, by way of the arena.
Script doubling_script();

Value vector_input(std::string name, int64_t extent = -1);
Tensor floats(const std::vector<float>& values);
std::vector<float> values_of(const Tensor& tensor);
std::vector<float> ramp(size_t count, float start = 0, float step = 1);

// For EXPECT_PRED2.
inline bool has_text(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace embercl::scripted
