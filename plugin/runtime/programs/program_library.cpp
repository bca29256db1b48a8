#include "plugin/runtime/programs/program_library.hpp"

#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/acquisition.hpp"
#include "plugin/runtime/programs/library_state.hpp"

namespace embercl {

struct RunState {
  RunState(std::shared_ptr<LibraryState> library, std::shared_ptr<ModelState> model,
           std::vector<ProgramRun> runs)
      : library(std::move(library)), model(std::move(model)), runs(std::move(runs)) {
    this->library->publisher.begin_run(*this->model->cache, this->runs);
  }
  ~RunState() { library->publisher.end_run(model->cache, runs, succeeded); }

  std::shared_ptr<LibraryState> library;
  std::shared_ptr<ModelState> model;
  std::vector<ProgramRun> runs;
  bool succeeded = false;
};

ProgramLibrary::ProgramLibrary(const cl::Context& context, const cl::Device& device)
    : state_(std::make_shared<LibraryState>(context, device)) {}

const Driver& ProgramLibrary::driver() const { return state_->driver; }

void ProgramLibrary::flush() const { state_->publisher.flush(); }

FirstRun::FirstRun() = default;
FirstRun::FirstRun(FirstRun&&) noexcept = default;
FirstRun& FirstRun::operator=(FirstRun&&) noexcept = default;
FirstRun::~FirstRun() = default;

void FirstRun::done() {
  if (!state_) return;
  {
    ModelState& model = *state_->model;
    const std::lock_guard lock(model.mutex);
    for (ProgramRun& run : state_->runs) {
      for (const std::string& variant : run.variants) {
        run.new_variants |= model.launched.insert(variant).second;
      }
    }
  }
  state_->succeeded = true;
  state_.reset();
}

ModelPrograms::ModelPrograms(const ProgramLibrary& library, std::shared_ptr<Store> store, Log log,
                             BuildProgress progress)
    : library_(library.state_), state_(std::make_shared<ModelState>()) {
  state_->cache = std::make_shared<ModelCache>(ModelCache{std::move(store), std::move(log)});
  state_->progress = std::move(progress);
}

ModelPrograms::~ModelPrograms() { library_->publisher.flush(state_->cache.get()); }

std::vector<cl::Program> ModelPrograms::get(std::span<const KernelSource> kernels) {
  const Stopwatch stopwatch;
  std::vector<cl::Program> programs = Acquisition(*library_, *state_, kernels).run();
  const std::lock_guard lock(state_->mutex);
  state_->counts.seconds += stopwatch.seconds();
  return programs;
}

FirstRun ModelPrograms::begin_first_run(const Plan& plan) {
  std::vector<Variants> variants(plan.kernels.size());
  if (library_->driver.compiles_at_launch()) {
    for (const Step& step : plan.steps) {
      const auto* launch = std::get_if<Launch>(&step);
      if (launch == nullptr || launch->groups == 0) continue;
      variants.at(launch->kernel)
          .insert(Driver::launch_variant(plan.kernels[launch->kernel].name, launch->groups,
                                         launch->group_size));
    }
  }
  std::map<std::shared_ptr<Program>, Variants> by_program;
  {
    const std::lock_guard lock(state_->mutex);
    for (size_t i = 0; i < plan.kernels.size(); ++i) {
      const auto known = state_->by_name.find(plan.kernels[i].name);
      if (known != state_->by_name.end()) by_program[known->second].merge(variants[i]);
    }
  }
  std::vector<ProgramRun> runs;
  runs.reserve(by_program.size());
  for (auto& [program, launched] : by_program) runs.push_back({program, std::move(launched)});

  FirstRun run;
  run.state_ = std::make_unique<RunState>(library_, state_, std::move(runs));
  return run;
}

ProgramCounts ModelPrograms::counts() const {
  const std::lock_guard lock(state_->mutex);
  return state_->counts;
}

}  // namespace embercl
