// `embercl warm`
#include "base/text.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {

Json warm_report(const Options& options) {
  const std::string folder = required_cache_dir(options.settings, "warm needs a cache to fill");
  const std::string mode = setting_in_force(options.settings, "cache_mode");
  if (mode == "read_only") throw UsageError("warm cannot fill a cache whose mode is read_only");

  // Each set of shapes is run, because some drivers compile a kernel only when it is launched.
  std::optional<StartedModel> started;
  Json input_sets = Json::array();
  for (const Shapes& shapes : options.shape_sets) {
    const Inputs inputs = complete_inputs(options, shapes, inspect_model);
    if (started) {
      started->run_again(inputs);
    } else {
      started.emplace(options.settings, options.model, inputs);
    }
    input_sets.push_back(describe_inputs(inputs));
  }
  show_progress("writing the cache");
  check(embercl_model_flush_cache(started.value().model()));

  Json report = started.value().report();
  report["input_sets"] = std::move(input_sets);
  report["cache"] = receive_report(embercl_core_cache, make_core(options.settings).get(), "stats");
  // Elsewhere a cache that cannot be written costs only a warning. Here it is the whole job.
  if (report["cache"].at("entries") < report.at("programs").at("built")) {
    report[failure_field] = sprint(
        "the cache \"{}\" did not keep the programs. It must be writable, and cache_max_size must "
        "leave room for them",
        folder);
  }
  return report;
}

void show_warm(const Json& report) {
  print_line(sprint("Device  {}", std::string(report.at("device").at("name"))));
  for (const Json& inputs : report.at("input_sets")) print_line("Inputs  " + inputs_text(inputs));
  print_line(sprint("{}. \"{}\" now holds {}, {}.", programs_text(report.at("programs")),
                    std::string(report.at("config").at("cache_dir")),
                    count_text(report.at("cache").at("entries"), "program"),
                    size_text(report.at("cache").at("bytes"))));
}

}  // namespace embercl::command
