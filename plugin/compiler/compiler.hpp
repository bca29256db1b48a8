// Turns a graph into plans.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernel_selector/devices/target.hpp"
#include "plugin/compiler/plan.hpp"
#include "plugin/graph/graph.hpp"

namespace embercl {

// The model cannot run on any inputs of that kind which meet these guards.
class Unplannable : public Error {
 public:
  Unplannable(const Error& cause, SizeProgram sizes)
      : Error(cause), sizes(std::make_shared<const SizeProgram>(std::move(sizes))) {}

  std::shared_ptr<const SizeProgram> sizes;
};

// What is left of a graph once its weights have a place on the device. It holds no weights and
// borrows nothing. Any thread may call it.
class Planner {
 public:
  virtual ~Planner() = default;

  // For each input, whether a plan depends on its elements, and not only on its shape.
  virtual const std::vector<bool>& reads_values() const = 0;

  // The plan that serves these inputs. They are in the graph's order, and their data may be null
  // unless `reads_values`. Any other inputs that it serves would have given the same plan. With
  // `primitives`, it also lists there what the kernels were selected for. Throws Unplannable.
  virtual Plan plan(std::span<const Tensor> inputs, std::string* primitives = nullptr) const = 0;

  // A planner for the same weights with another tuning table, or with fewer vendor paths.
  virtual std::shared_ptr<const Planner> retarget(Target target) const = 0;
};

struct Compilation {
  // To run once, before any other plan: it uploads, folds and repacks the constants. It is the
  // last holder of their host memory, and its arena holds their originals on the device.
  Plan weight_plan;
  std::shared_ptr<const Planner> planner;
};

// Takes a graph that `split_into_stages` gave, or would leave as it is.
Compilation compile_graph(Graph graph, const Target& target);

}  // namespace embercl
