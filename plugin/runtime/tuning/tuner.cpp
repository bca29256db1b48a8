#include "plugin/runtime/tuning/tuner.hpp"

#include <algorithm>

#include "plugin/runtime/execution/loaded_model.hpp"
#include "plugin/runtime/execution/tuning_file.hpp"
#include "plugin/runtime/tuning/trial.hpp"

namespace embercl {
namespace {

// A smaller gain may be noise, and each further variant is one more program to build.
constexpr double least_gain = 0.03;

// Round i tries candidate i of every problem in one plan.
class Tuner {
 public:
  Tuner(const LoadedModel& model, std::span<const Tensor> inputs)
      : model_(model),
        runtime_(model.runtime()),
        inputs_(inputs),
        no_store_(std::make_shared<Store>(CacheSettings{}, runtime_.log())),
        baseline_(run_trial(model, inputs, {}, no_store_)) {}

  TuningResult run() {
    TuningResult result{.problems = list_problems(), .seconds_before = baseline_.seconds};
    size_t rounds = 1;
    for (const ProblemResult& problem : result.problems) {
      rounds = std::max(rounds, problem.candidates.size());
    }
    for (size_t round = 1; round < rounds; ++round) {
      runtime_.report_progress("tuning", round, rounds + 1);
      std::vector<ProblemResult*> group;
      for (ProblemResult& problem : result.problems) {
        if (round < problem.candidates.size()) group.push_back(&problem);
      }
      try_candidates(group, round);
    }
    runtime_.report_progress("tuning", rounds, rounds + 1);
    conclude(result);
    runtime_.report_progress("tuning", rounds + 1, rounds + 1);
    return result;
  }

 private:
  std::vector<ProblemResult> list_problems() const {
    std::vector<ProblemResult> problems;
    for (const std::string& name : baseline_.order) {
      const Trial::Problem& found = baseline_.problems.at(name);
      if (name.empty() || found.variants.empty()) continue;
      ProblemResult problem{name, {{found.variants.front(), found.launches, found.seconds}}};
      for (const std::string& variant : found.candidates) {
        if (variant != found.variants.front()) problem.candidates.push_back({variant});
      }
      if (problem.candidates.size() > 1) problems.push_back(std::move(problem));
    }
    return problems;
  }

  // Throws unless the outputs are the defaults', to the accuracy that the plugin promises.
  Trial checked_trial(const TuningTable& table, const std::shared_ptr<Store>& store) const {
    const double tolerance = baseline_.rounds_operands ? 1e-2 : 1e-4;
    Trial trial = run_trial(model_, inputs_, table, store);
    const double error = largest_error(trial.outputs, baseline_.outputs);
    if (error > tolerance) {
      fail(ErrorKind::internal, "the result differs from the default kernels' by {:.2g}", error);
    }
    return trial;
  }

  // A failure is tracked down by halving the group.
  void try_candidates(std::span<ProblemResult* const> group, size_t round) const {
    TuningTable table;
    for (const ProblemResult* problem : group) {
      table[problem->problem] = problem->candidates[round].variant;
    }
    try {
      const Trial trial = checked_trial(table, no_store_);
      for (ProblemResult* problem : group) {
        CandidateResult& candidate = problem->candidates[round];
        const auto found = trial.problems.find(problem->problem);
        if (found == trial.problems.end() ||
            std::ranges::count(found->second.variants, candidate.variant) == 0) {
          fail(ErrorKind::unsupported, "it cannot run here");
        }
        candidate.launches = found->second.launches;
        candidate.seconds = found->second.seconds;
      }
    } catch (const Error& error) {
      if (group.size() > 1) {
        try_candidates(group.first(group.size() / 2), round);
        try_candidates(group.subspan(group.size() / 2), round);
        return;
      }
      CandidateResult& candidate = group[0]->candidates[round];
      candidate = {.variant = candidate.variant, .error = error.what()};
      runtime_.log().info("the variant {} is left out for \"{}\": {}", candidate.variant,
                          group[0]->problem, candidate.error);
    }
  }

  const std::string& fastest(const ProblemResult& problem) const {
    const auto cost = [&](const CandidateResult& candidate) {
      return candidate.seconds + double(candidate.launches) * baseline_.launch_overhead;
    };
    const CandidateResult* best = &problem.candidates.front();
    double to_beat = cost(*best) * (1 - least_gain);
    for (const CandidateResult& candidate : problem.candidates) {
      if (!candidate.error.empty() || cost(candidate) >= to_beat) continue;
      best = &candidate;
      to_beat = cost(candidate);
    }
    return best->variant;
  }

  // Checks the winners together, and caches their programs alone.
  void conclude(TuningResult& result) const {
    TuningTable choices;
    for (ProblemResult& problem : result.problems) {
      choices[problem.problem] = problem.chosen = fastest(problem);
    }
    Store& store = *runtime_.store();
    result.seconds_after =
        checked_trial(choices, store.writable() ? runtime_.store() : no_store_).seconds;
    if (store.writable()) {
      result.file =
          store_tuning(choices, runtime_.device(), runtime_.config(), store, runtime_.log());
    } else {
      runtime_.log().warning("the choices are not stored, as there is no cache_dir to write to");
    }
  }

  const LoadedModel& model_;
  const Runtime& runtime_;
  std::span<const Tensor> inputs_;
  std::shared_ptr<Store> no_store_;
  Trial baseline_;
};

}  // namespace

TuningResult tune(const LoadedModel& model, std::span<const Tensor> inputs) {
  return Tuner(model, inputs).run();
}

}  // namespace embercl
