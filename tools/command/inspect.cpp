// `embercl inspect`
#include <set>
#include <sstream>

#include "base/shape.hpp"
#include "base/text.hpp"
#include "tools/command/shape_space.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

std::string declared_shape_text(const Json& shape) {
  if (shape.is_null()) return "any shape";
  std::vector<std::string> extents;
  for (const Json& extent : shape) {
    if (extent.is_string()) {
      extents.push_back(extent);
    } else {
      extents.push_back(extent < 0 ? "?" : json_text(extent));
    }
  }
  return "[" + join(extents) + "]";
}

void show_ports(std::string_view title, const Json& ports) {
  print_line(title);
  Table table("<<<");
  for (const Json& port : ports) {
    table.add({port.at("name"), port.at("type"), declared_shape_text(port.at("shape"))});
  }
  table.print("  ");
}

void show_operators(const Json& report) {
  print_line(count_text(report.at("nodes"), "node"));
  Table table("><");
  for (const auto& entry : report.at("operators").items()) {
    table.add({json_text(entry.value()), entry.key()});
  }
  table.print("  ");
}

void show_nodes(const Json& nodes) {
  for (const Json& node : nodes) {
    print_line(sprint("  {}: {}", std::string(node.at("node")), std::string(node.at("reason"))));
  }
}

void show_partitions(const Json& report) {
  const Json& partitions = report.at("partitions");
  print_line(sprint("Under ONNX Runtime: {} on the device, and {} on the CPU",
                    count_text(partitions.size(), "partition"),
                    count_text(report.at("on_cpu").size(), "node")));
  for (const Json& partition : partitions) {
    const auto names = [&](const char* side) {
      return join(partition.at(side).get<std::vector<std::string>>());
    };
    print_line(sprint("  {}: [{}] -> [{}]", count_text(partition.at("nodes"), "node"),
                      names("inputs"), names("outputs")));
  }

  const std::set<Json> shown(report.at("unsupported").begin(), report.at("unsupported").end());
  Json others = Json::array();
  for (const Json& node : report.at("on_cpu")) {
    if (!shown.contains(node)) others.push_back(node);
  }
  if (others.empty()) return;
  print_line("Supported, but on the CPU");
  show_nodes(others);
}

void show_text(const Json& plan, const char* field, std::string_view title) {
  if (!plan.contains(field)) return;
  print_line();
  print_line(title);
  std::istringstream text{std::string(plan.at(field))};
  for (std::string line; std::getline(text, line);) print_line("  " + line);
}

void show_plan(const Json& report) {
  const Json& plan = report.at("plan");
  std::vector<std::string> shapes;
  for (const auto& entry : report.at("shapes").items()) {
    shapes.push_back(sprint("{}={}", entry.key(), shape_text(entry.value().get<Shape>())));
  }
  print_line(sprint("Launches on {} for {}", std::string(report.at("device").at("name")),
                    shapes.empty() ? "no inputs" : join(shapes, " ")));
  Table table("><<");
  size_t index = 0;
  for (const Json& launch : plan.at("launches")) {
    table.add({std::to_string(index++), launch.at("kernel"),
               join(launch.at("nodes").get<std::vector<std::string>>(), " + ")});
  }
  table.print("  ");
  print_line();
  print_line(sprint("Every node runs: {} of {}, with {} of weights and an arena of {}.",
                    count_text(index, "launch", "es"), count_text(plan.at("kernels"), "kernel"),
                    size_text(plan.at("weight_bytes")), size_text(plan.at("arena_bytes"))));
  print_line(sprint("Loading takes {} on the device.", size_text(plan.at("load_bytes"))));
  show_shape_launches(plan);
  show_text(plan, "primitives_text", "Primitives");
  show_text(plan, "plan_text", "Plan");
}

}  // namespace

Json inspect_report(const Options& options) {
  Json report = inspect_model(options, exact_shapes(options.shape_sets.front()));
  if (Json& plan = report.at("plan"); !plan.is_null()) {
    if (!options.shows_primitives) plan.erase("primitives_text");
    if (!options.shows_plan) plan.erase("plan_text");
  }
  return report;
}

void show_shape_launches(const Json& plan) {
  const size_t count = plan.at("shape_launches").size();
  if (count == 0) return;
  print_line(
      sprint("Besides these, a change of shapes takes {}.", count_text(count, "launch", "es")));
}

void show_inspect(const Json& report) {
  show_ports("Inputs", report.at("inputs"));
  if (!report.at("overridable").empty()) {
    show_ports("Initializers that may be given as inputs", report.at("overridable"));
  }
  show_ports("Outputs", report.at("outputs"));
  show_operators(report);
  print_line();

  const Json& unsupported = report.at("unsupported");
  if (!unsupported.empty()) {
    print_line(count_text(unsupported.size(), "node") + " cannot run");
    show_nodes(unsupported);
  } else if (report.at("plan").is_null()) {
    print_line("Every node is supported, but there is no plan: " +
               std::string(report.at("plan_error")));
  } else {
    show_plan(report);
  }
  if (!report.at("on_cpu").empty()) {
    print_line();
    show_partitions(report);
  }
}

}  // namespace embercl::command
