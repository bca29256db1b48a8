// `embercl profile`
#include <algorithm>
#include <map>

#include "base/os/user_files.hpp"
#include "base/text.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

constexpr size_t default_profile_runs = 10;

struct Work {
  size_t launches = 0;
  double seconds = 0;
  double flops = 0;
  double bytes = 0;

  void add(const Json& launch) {
    ++launches;
    seconds += double(launch.at("seconds"));
    flops += double(launch.at("flops"));
    bytes += double(launch.at("bytes"));
  }
};

std::vector<std::string> work_row(size_t number, const Work& work, double all_seconds,
                                  std::initializer_list<std::string> labels) {
  const auto ratio = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  std::vector<std::string> row{std::to_string(number), duration_text(work.seconds),
                               sprint("{:.1f}%", 100 * ratio(work.seconds, all_seconds)),
                               sprint("{:.1f}", ratio(work.flops, work.seconds) / 1e9),
                               sprint("{:.1f}", ratio(work.bytes, work.seconds) / 1e9)};
  row.insert(row.end(), labels);
  return row;
}

void show_launches(const Json& launches, double all_seconds) {
  Table table(">>>>><<<");
  table.add({"#", "time", "share", "GFLOP/s", "GB/s", "kernel", "problem", "nodes"});
  size_t index = 0;
  for (const Json& launch : launches) {
    Work work;
    work.add(launch);
    const Json& nodes = launch.at("nodes");
    std::string computed = nodes.empty() ? "" : std::string(nodes.front());
    if (nodes.size() > 1) computed += sprint(" + {} more", nodes.size() - 1);
    table.add(work_row(index++, work, all_seconds,
                       {launch.at("kernel"), launch.at("problem"), computed}));
  }
  table.print();
}

void show_kernels(const Json& launches, double all_seconds) {
  using Kernel = std::pair<std::string, std::string>;  // Its name and its variant.
  std::map<Kernel, Work> by_kernel;
  for (const Json& launch : launches) {
    by_kernel[Kernel(launch.at("kernel"), launch.at("variant"))].add(launch);
  }
  std::vector<std::pair<Kernel, Work>> kernels(by_kernel.begin(), by_kernel.end());
  std::ranges::sort(kernels, std::greater(),
                    [](const auto& entry) { return entry.second.seconds; });

  Table table(">>>>><<");
  table.add({"launches", "time", "share", "GFLOP/s", "GB/s", "kernel", "variant"});
  for (const auto& [kernel, work] : kernels) {
    table.add(work_row(work.launches, work, all_seconds, {kernel.first, kernel.second}));
  }
  table.print();
}

}  // namespace

Json profile_report(const Options& options) {
  const Inputs inputs = complete_inputs(options);
  StartedModel started(options.settings, options.model, inputs);
  // Background work for the cache would disturb the times.
  started.model().flush_cache();

  Json report =
      parse_json(started.request().profile(options.runs > 0 ? options.runs : default_profile_runs));
  report["device"] = started.report().at("device");
  report["inputs"] = describe_inputs(inputs);
  if (!options.trace_file.empty()) write_file(options.trace_file, {json_text(report), "\n"});
  report.erase("traceEvents");
  return report;
}

void show_profile(const Json& report) {
  const Json& launches = report.at("launches");
  const double kernel_seconds = report.at("kernel_seconds");
  show_launches(launches, kernel_seconds);
  print_line();
  show_kernels(launches, kernel_seconds);
  print_line();
  print_line(sprint("{} on {}: {} in kernels, {} from the first to the last.",
                    count_text(launches.size(), "launch", "es"),
                    std::string(report.at("device").at("name")), duration_text(kernel_seconds),
                    duration_text(report.at("seconds"))));
  show_shape_launches(report);
}

}  // namespace embercl::command
