// `embercl warm`
#include "base/error.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

// Each set of inputs is run, because some drivers compile a kernel only when it is launched.
Json run_each_set(const Settings& settings, const std::string& model,
                  const std::vector<Inputs>& sets) {
  return report_from_fresh_process([&] {
    StartedModel started(settings, model, sets.front());
    for (size_t set = 1; set < sets.size(); ++set) started.run_again(sets[set]);
    show_progress("writing the cache");
    started.model().flush_cache();
    return started.report();
  });
}

}  // namespace

Json warm_report(const Options& options) {
  const std::string folder = required_cache_dir(options.settings, "warm needs a cache to fill");
  const std::string mode = make_core(options.settings).get("cache_mode");
  if (mode == "read_only") throw UsageError("warm cannot fill a cache whose mode is read_only");

  const std::vector<Inputs> sets = complete_input_sets(options);
  Json report = run_each_set(options.settings, options.model, sets);
  for (const Inputs& inputs : sets) report["input_sets"].push_back(describe_inputs(inputs));

  // Elsewhere a cache that cannot be written costs only a warning. Here it is the whole job, so a
  // second process proves that a start now compiles nothing.
  Settings strict = options.settings;
  strict["cache_mode"] = "require";
  strict["log_level"] = "error";
  try {
    run_each_set(strict, options.model, sets);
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
  print_line(sprint("Device  {}", std::string(report.at("device").at("name"))));
  for (const Json& inputs : report.at("input_sets")) print_line("Inputs  " + inputs_text(inputs));
  print_line(sprint("{}. \"{}\" now holds {}.", programs_text(report.at("programs")),
                    std::string(report.at("config").at("cache_dir")),
                    size_text(report.at("cache").at("bytes"))));
}

}  // namespace embercl::command
