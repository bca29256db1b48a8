// `embercl tune`
#include "base/text.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"

namespace embercl::command {
namespace {

std::string variant_time(const Json& problem, const Json& variant) {
  for (const Json& candidate : problem.at("candidates")) {
    const Json& seconds = candidate.at("seconds");
    if (candidate.at("variant") == variant && !seconds.is_null()) return duration_text(seconds);
  }
  return "-";
}

void show_tuning(const Json& tuning) {
  print_line("Inputs  " + inputs_text(tuning.at("inputs")));
  Table table("<<><>");
  table.add({"problem", "default", "time", "chosen", "time"});
  for (const Json& problem : tuning.at("problems")) {
    table.add({problem.at("problem"), problem.at("default"),
               variant_time(problem, problem.at("default")), problem.at("chosen"),
               variant_time(problem, problem.at("chosen"))});
    for (const Json& candidate : problem.at("candidates")) {
      if (candidate.at("error").is_null()) continue;
      print_message(LogLevel::warning,
                    sprint("{} was left out for {}: {}", std::string(candidate.at("variant")),
                           std::string(problem.at("problem")), std::string(candidate.at("error"))));
    }
  }
  table.print("  ");
  print_line(sprint("Kernels took {} before and take {} now.",
                    duration_text(tuning.at("seconds_before")),
                    duration_text(tuning.at("seconds_after"))));
}

}  // namespace

Json tune_report(const Options& options) {
  Json report{{"version", 1}, {"device", nullptr}, {"file", nullptr}, {"tunings", Json::array()}};
  for (const Inputs& inputs : complete_input_sets(options)) {
    StartedModel started(options.settings, options.model, inputs);
    Json tuning = parse_json(started.request().tune());
    for (const char* field : {"version", "device", "file"}) {
      report[field] = tuning.at(field);
      tuning.erase(field);
    }
    tuning["inputs"] = describe_inputs(inputs);
    report["tunings"].push_back(std::move(tuning));
  }
  return report;
}

void show_tune(const Json& report) {
  print_line(sprint("Device  {}", std::string(report.at("device").at("name"))));
  for (const Json& tuning : report.at("tunings")) show_tuning(tuning);
  const Json& file = report.at("file");
  print_line(file.is_null()
                 ? "Nothing was stored. To keep the choices, give a writable --cache-dir."
                 : sprint("The choices are in \"{}\".", std::string(file)));
}

}  // namespace embercl::command
