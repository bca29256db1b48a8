// `embercl warm`
#include "base/error.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"
#include "tools/command/warm_hosts.hpp"

namespace embercl::command {
namespace {

std::string ranges_text(const Json& ranges) {
  std::vector<std::string> inputs;
  for (const auto& input : ranges.items()) {
    std::vector<std::string> axes;
    for (const Json& axis : input.value()) {
      axes.push_back(json_text(axis[0]) + (axis[0] == axis[1] ? "" : ".." + json_text(axis[1])));
    }
    inputs.push_back(sprint("{}={}", input.key(), axes.empty() ? "scalar" : join(axes, "x")));
  }
  return inputs.empty() ? "all" : "all with " + join(inputs, " ");
}

}  // namespace

Json warm_report(const Options& options) {
  const std::string folder = required_cache_dir(options.settings, "warm needs a cache to fill");
  const std::string mode = make_core(options.settings).get("cache_mode");
  if (mode == "read_only") throw UsageError("warm cannot fill a cache whose mode is read_only");

  const WarmStart start =
      options.host == "onnxruntime" ? start_in_onnxruntime(options) : start_in_own_host(options);
  Json report = start(options.settings);
  report["host"] = options.host;
  if (report.at("search_stopped_early")) {
    report[failure_field] =
        "the search for plans stopped early, so the cache serves only some shapes. Narrow the open "
        "extents in the model or with --shape";
  }
  if (report.at("unplanned_parts") > 0 && !report.contains(failure_field)) {
    print_message(LogLevel::warning,
                  sprint("no run reached {} of the model's {} parts, such as the body of a loop "
                         "without rounds, so "
                         "their kernels may be missing. Give a real example with --input",
                         size_t(report.at("unplanned_parts")), size_t(report.at("parts"))));
  }

  // Elsewhere a cache that cannot be written costs only a warning. Here it is the whole job, so a
  // second process proves that a start now compiles nothing.
  Settings strict = options.settings;
  strict["cache_mode"] = "require";
  strict["log_level"] = "error";
  try {
    const Json proof = start(strict);
    // A host that cannot tell a miss from a refusal moves on to other inputs.
    if (proof.at("input_sets") != report.at("input_sets")) {
      fail(ErrorKind::cache_miss, "{}",
           proof.value(failure_field, "it cannot run the same inputs"));
    }
  } catch (const Error& error) {
    fail(error.kind(),
         "the cache \"{}\" did not keep the programs. It must be writable, and cache_max_size must "
         "leave room for them. A start from it says: {}",
         folder, error.what());
  }
  report["cache"] = parse_json(make_core(options.settings).cache("stats"));
  return report;
}

void show_warm(const Json& report) {
  if (report.at("host") == "onnxruntime") {
    print_line(sprint("Host    ONNX Runtime {}, graph optimization {}, {}",
                      std::string(report.at("host_version")),
                      std::string(report.at("graph_optimization")),
                      count_text(report.at("partitions"), "partition")));
  } else {
    print_line(sprint("Device  {}", std::string(report.at("device").at("name"))));
  }
  if (!report.contains(failure_field)) {
    for (const Json& ranges : report.at("ranges")) print_line("Shapes  " + ranges_text(ranges));
  }
  for (const Json& inputs : report.at("input_sets")) print_line("Inputs  " + inputs_text(inputs));
  print_line(sprint("{}, for {}. \"{}\" now holds {}.", programs_text(report.at("programs")),
                    count_text(report.at("plans"), "plan"),
                    std::string(report.at("config").at("cache_dir")),
                    size_text(report.at("cache").at("bytes"))));
}

}  // namespace embercl::command
