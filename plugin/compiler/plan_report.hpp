// What a plan does, for people and tools.
#pragma once

#include <string>
#include <vector>

#include "plugin/compiler/plan.hpp"

namespace embercl {

struct LaunchReport {
  std::string kernel;
  int64_t groups = 0;
  size_t group_size = 0;
  std::vector<std::string> nodes;
  std::string problem;  // The key in a tuning table.
  std::string variant;
  std::vector<std::string> candidates;  // All variants that could run the problem on this device.
  double flops = 0;
  double bytes = 0;
};

// For one set of shapes.
struct PlanReport {
  std::vector<LaunchReport> launches;        // Those of every run.
  std::vector<LaunchReport> shape_launches;  // Those that a run on the same shapes leaves out.
  size_t kernels = 0;                        // That these use.
  uint64_t arena_bytes = 0;
  bool has_halves = false;

  void append(const PlanReport& later);
};

// `in_place` says which outputs share their input's memory.
PlanReport report_plan(const Plan& plan, SizeValues values, const std::vector<bool>& in_place = {});

// The guards, sizes and steps, for all of its shapes. The format may change.
std::string plan_text(const Plan& plan);

}  // namespace embercl
