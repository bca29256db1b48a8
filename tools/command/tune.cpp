// `embercl tune`
#include <algorithm>
#include <iterator>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/command/shape_space.hpp"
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

void add_tuning(Json& report, StartedModel& started, const Inputs& inputs) {
  Json tuning = parse_json(started.request().tune());
  for (const char* field : {"version", "device", "file"}) {
    report[field] = tuning.at(field);
    tuning.erase(field);
  }
  tuning["inputs"] = describe_inputs(inputs);
  report["tunings"].push_back(std::move(tuning));
}

// Shapes that the user did not name, and so the model need not take.
struct Samples {  // NOLINT(bugprone-exception-escape): Json allocates as it is destroyed.
  Json ports;
  std::vector<InputShapes> shapes;
};

Samples sample_shapes(const Options& options, const Inputs& given,
                      const std::vector<Inputs>& exact_sets) {
  Samples samples;
  for (const ShapeRanges& set : options.shape_sets) {
    if (!has_range(set)) continue;
    for (const auto& [name, array] : given) {
      if (!set.contains(name) || exact_shapes(set).contains(name)) continue;
      throw UsageError(sprint("tune cannot vary the shape of \"{}\", which --input gives", name));
    }
    const ShapeRanges ranges = with_shapes_of(given, set);
    samples.ports = inspect_quietly(options, ranges).at("inputs");
    std::ranges::move(ShapeSpace(samples.ports, ranges).grid(), std::back_inserter(samples.shapes));
  }
  for (size_t set = 1; set < exact_sets.size(); ++set) {
    if (samples.ports.is_null()) samples.ports = describe_inputs(exact_sets[set]);
    std::ranges::move(shapes_between(shapes_of(exact_sets[set - 1]), shapes_of(exact_sets[set])),
                      std::back_inserter(samples.shapes));
  }
  return samples;
}

}  // namespace

Json tune_report(const Options& options) {
  const Inputs given = read_inputs(options);
  std::vector<Inputs> exact_sets;
  for (const ShapeRanges& set : options.shape_sets) {
    if (!has_range(set)) exact_sets.push_back(complete_inputs(options, set, given));
  }
  const Samples samples = sample_shapes(options, given, exact_sets);

  Json report{{"version", 1}, {"device", nullptr}, {"file", nullptr}, {"tunings", Json::array()}};
  for (const Inputs& inputs : exact_sets) {
    StartedModel started(options.settings, options.model, inputs);
    add_tuning(report, started, inputs);
  }
  for (const InputShapes& shapes : samples.shapes) {
    const Inputs inputs = generate_inputs(samples.ports, shapes, given);
    std::optional<StartedModel> started;
    try {
      started.emplace(options.settings, options.model, inputs);
    } catch (const Exception& error) {
      if (!is_refusal(error)) throw;
      print_message(LogLevel::warning, sprint("not tuned for {}: {}",
                                              inputs_text(describe_inputs(inputs)), error.what()));
      continue;
    }
    add_tuning(report, *started, inputs);
  }
  if (report.at("tunings").empty()) {
    fail(ErrorKind::invalid_argument,
         "the model took no shape that was tried within the ranges. Name exact ones");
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
