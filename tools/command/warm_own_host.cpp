// `embercl warm` through the C API.
#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "tools/command/shape_space.hpp"
#include "tools/command/started_model.hpp"
#include "tools/command/subcommands.hpp"
#include "tools/command/terminal.hpp"
#include "tools/command/warm_hosts.hpp"

namespace embercl::command {
namespace {

struct ShapeSet {
  ShapeRanges ranges;
  ShapeSpace space;
  bool has_stages = false;
};

void check_supported(const Json& inspection) {
  std::string nodes;
  for (const Json& node : inspection.at("unsupported")) {
    nodes += sprint("\n  {}: {}", std::string(node.at("node")), std::string(node.at("reason")));
  }
  if (nodes.empty()) return;
  fail(ErrorKind::unsupported,
       "{} cannot run. ONNX Runtime keeps such nodes on its CPU: to warm the rest for it, add "
       "--host onnxruntime{}",
       count_text(inspection.at("unsupported").size(), "node"), nodes);
}

// Each set of inputs is run, because some drivers compile a kernel only when it is launched.
Json run_each_set(const Settings& settings, const std::string& model,
                  const std::vector<Inputs>& sets) {
  StartedModel started(settings, model, sets.front());
  for (size_t set = 1; set < sets.size(); ++set) started.run_again(sets[set]);
  show_progress("writing the cache");
  started.model().flush_cache();
  Json report = started.report();
  for (const Inputs& inputs : sets) report["input_sets"].push_back(describe_inputs(inputs));
  report["ranges"] = Json::array();
  return report;
}

// The load has prepared what it can foresee. A run adds what follows from the values of inputs, and
// a model that takes none of the guesses is no worse off without one.
Json run_a_guess(const CompiledModel& model, const Json& ports,
                 std::span<const InputShapes> guesses, const Inputs& given, Floats floats) {
  Json outcome{{"launches", 0}, {"seconds", 0.0}};
  Request request = model.create_request();
  for (size_t guess = 0; guess < guesses.size(); ++guess) {
    const Inputs inputs = generate_inputs(ports, guesses[guess], given, floats);
    // Only a file can have the wrong type, and that is the user's to know.
    for (const auto& [name, array] : inputs)
      request.set_input(model.find_input(name), array.view());
    const Stopwatch running;
    try {
      request.run();
    } catch (const Exception& error) {
      if (!is_refusal(error)) throw;
      outcome["refusal"] =
          sprint("For {} it says: {}", inputs_text(describe_inputs(inputs)), error.what());
      continue;
    }
    return {{"guess", guess},
            {"seconds", running.seconds()},
            {"launches", parse_json(request.report()).at("launches").size()},
            {"inputs", describe_inputs(inputs)}};
  }
  return outcome;
}

Json prepare_set(Settings settings, const std::string& path, const ShapeSet& set,
                 const Inputs& given) {
  const Stopwatch starting;
  settings["prepare"] = "all";
  const CompiledModel model =
      make_core(settings).compile_file_for_ranges(path, set.ranges, exact_shapes(set.ranges));
  const Json& ports = set.space.ports();
  const std::vector<InputShapes> guesses = set.space.guesses();
  const Json run = run_a_guess(model, ports, guesses, given, Floats::of_both_signs);
  Json input_sets = Json::array();
  if (run.contains("inputs")) input_sets.push_back(run.at("inputs"));
  // Stages are planned for what a run computes, which for the smallest inputs is seldom usual.
  if (set.has_stages && given.size() < ports.size()) {
    const size_t next = input_sets.empty() ? 0 : size_t(run.at("guess")) + 1;
    const auto larger = std::span(guesses).subspan(std::min(next, guesses.size() - 1));
    const Json second = run_a_guess(model, ports, larger.first(1), given, Floats::positive);
    if (second.contains("inputs")) input_sets.push_back(second.at("inputs"));
  }
  const double total_seconds = starting.seconds();
  show_progress("writing the cache");
  model.flush_cache();

  Json report = parse_json(model.report());
  report["seconds"]["first_run"] = run.at("seconds");
  report["seconds"]["total"] = total_seconds;
  report["launches"] = run.at("launches");
  report["input_sets"] = input_sets;
  report["ranges"].push_back(describe_ranges(set.ranges));
  if (!input_sets.empty()) return report;
  if (report.at("plans") == 0) {
    report[failure_field] =
        "found no shape that the model takes. Name one with --shape or --input. " +
        std::string(run.at("refusal"));
  } else if (!given.empty() && settings["cache_mode"] != "require") {
    print_message(LogLevel::warning,
                  "the model did not run on the given inputs. " + std::string(run.at("refusal")));
  }
  return report;
}

void add_report(Json& total, const Json& part) {
  for (const char* list : {"input_sets", "ranges"}) {
    for (const Json& item : part.at(list)) total[list].push_back(item);
  }
  for (const char* count : {"/plans", "/programs/built", "/programs/loaded", "/programs/shared"}) {
    const Json::json_pointer field(count);
    total[field] = size_t(total.at(field)) + size_t(part.at(field));
  }
  total["unplanned_parts"] = std::min(total.at("unplanned_parts"), part.at("unplanned_parts"));
  if (part.at("search_stopped_early")) total["search_stopped_early"] = true;
  if (part.contains(failure_field)) total[failure_field] = part.at(failure_field);
}

}  // namespace

WarmStart start_in_own_host(const Options& options) {
  Inputs given = read_inputs(options);
  std::vector<ShapeSet> sets;
  for (const ShapeRanges& shapes : options.shape_sets) {
    const ShapeRanges ranges = with_shapes_of(given, shapes);
    const Json inspection = inspect_quietly(options, ranges);
    check_supported(inspection);
    sets.push_back(
        {ranges, ShapeSpace(inspection.at("inputs"), ranges), inspection.at("parts") > 1});
  }

  // What a stage counts is an open extent too.
  const auto is_open = [](const ShapeSet& set) { return set.space.is_open() || set.has_stages; };
  if (std::ranges::none_of(sets, is_open)) {
    std::vector<Inputs> inputs;
    for (const ShapeSet& set : sets) {
      InputShapes shapes = exact_shapes(set.ranges);
      shapes.merge(set.space.guesses().front());
      inputs.push_back(generate_inputs(set.space.ports(), shapes, given));
    }
    return [&options, inputs = std::move(inputs)](const Settings& settings) {
      return report_from_fresh_process(
          [&] { return run_each_set(settings, options.model, inputs); });
    };
  }
  return [&options, sets = std::move(sets), given = std::move(given)](const Settings& settings) {
    return report_from_fresh_process([&] {
      Json report = prepare_set(settings, options.model, sets.front(), given);
      for (size_t set = 1; set < sets.size(); ++set) {
        add_report(report, prepare_set(settings, options.model, sets[set], given));
      }
      return report;
    });
  };
}

}  // namespace embercl::command
