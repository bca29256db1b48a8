// What would become of a graph, found out without building anything.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugin/compiler/plan_report.hpp"
#include "plugin/runtime/execution/model.hpp"

namespace embercl {

struct Inspection {
  struct Unsupported {
    std::string node;
    std::string op;
    std::string reason;
  };

  struct Partition {
    size_t nodes = 0;
    std::map<std::string, size_t> operators;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
  };

  std::vector<Value> inputs;
  std::vector<Value> outputs;
  size_t nodes = 0;
  std::map<std::string, size_t> operators;
  std::vector<Unsupported> unsupported;
  std::vector<Value> overridable;  // Initializers that `shapes` could have made inputs.

  // What the ONNX Runtime provider would make of the graph as it is.
  std::vector<Partition> partitions;
  std::vector<Unsupported> on_cpu;

  std::optional<Device> device;
  InputShapes shapes;  // That the plan is for.
  std::optional<size_t> parts;
  std::optional<PlanReport> plan;
  std::string primitives_text;
  std::string plan_text;
  uint64_t weight_bytes = 0;
  uint64_t load_bytes = 0;  // The weights, and all that they are computed from at load.
  std::string plan_error;   // Why there is no plan.
};

// Throws only when `shapes` do not suit the model.
Inspection inspect(Graph graph, InputShapes shapes, Config config, const RuntimeOptions& options);

}  // namespace embercl
