// Turns a graph into plans.
#pragma once

#include <memory>
#include <span>

#include "kernel_selector/devices/target.hpp"
#include "plugin/compiler/plan.hpp"
#include "plugin/graph/graph.hpp"

namespace embercl {

// What is left of a graph once its weights have a place on the device. It holds no weights and
// borrows nothing. Any thread may call it.
class Planner {
 public:
  struct State;
  explicit Planner(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  // Whether a plan depends on this input's elements, and not only on its shape.
  bool reads_input_values(size_t input) const;

  // `inputs` are in the graph's order. Their data may be null unless `reads_input_values`.
  Plan plan(std::span<const Tensor> inputs) const;

  // A planner for the same weights with another tuning table, or with fewer vendor paths.
  Planner retarget(Target target) const;

 private:
  std::shared_ptr<const State> state_;
};

struct Compilation {
  // To run once, before any other plan: it uploads, folds and repacks the constants. It is the
  // last holder of their host memory, and its arena holds their originals on the device.
  Plan weight_plan;
  Planner planner;
};

// Throws, naming every such node, when the graph has nodes that `find_unsupported` would list.
Compilation compile_graph(Graph graph, const Target& target);

}  // namespace embercl
