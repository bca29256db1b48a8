#include "plugin/runtime/programs/program_pool.hpp"

#include "base/stopwatch.hpp"
#include "plugin/runtime/programs/acquisition.hpp"
#include "plugin/runtime/programs/pool_state.hpp"

namespace embercl {

struct CacheHold::State {
  State(std::shared_ptr<ProgramPool::State> pool, std::shared_ptr<ProgramLoader::State> model,
        std::vector<ProgramLaunches> runs)
      : pool(std::move(pool)), model(std::move(model)), runs(std::move(runs)) {
    this->pool->publisher.begin_run(*this->model->cache, this->runs);
  }
  ~State() { pool->publisher.end_run(model->cache, runs, succeeded); }

  std::shared_ptr<ProgramPool::State> pool;
  std::shared_ptr<ProgramLoader::State> model;
  std::vector<ProgramLaunches> runs;
  bool succeeded = false;
};

ProgramPool::ProgramPool(std::function<cl::Context()> context, const cl::Device& device)
    : state_(std::make_shared<ProgramPool::State>(std::move(context), device)) {}

const Driver& ProgramPool::driver() const { return state_->driver; }

void ProgramPool::flush() const { state_->publisher.flush(); }

CacheHold::CacheHold() = default;
CacheHold::CacheHold(CacheHold&&) noexcept = default;
CacheHold& CacheHold::operator=(CacheHold&&) noexcept = default;
CacheHold::~CacheHold() = default;

void CacheHold::done() {
  if (!state_) return;
  {
    ProgramLoader::State& model = *state_->model;
    const std::lock_guard lock(model.mutex);
    for (ProgramLaunches& run : state_->runs) {
      for (const std::string& form : run.forms) {
        run.new_forms |= model.launched.insert(form).second;
      }
    }
  }
  state_->succeeded = true;
  state_.reset();
}

ProgramLoader::ProgramLoader(const ProgramPool& pool, std::shared_ptr<Store> store, Log log,
                             BuildProgress progress)
    : pool_(pool.state_), state_(std::make_shared<ProgramLoader::State>()) {
  state_->cache = std::make_shared<CacheClient>(CacheClient{std::move(store), std::move(log)});
  state_->progress = std::move(progress);
}

ProgramLoader::~ProgramLoader() { pool_->publisher.flush(state_->cache.get()); }

std::vector<cl::Program> ProgramLoader::get(std::span<const KernelSource> kernels) {
  const Stopwatch stopwatch;
  std::vector<cl::Program> programs = Acquisition(*pool_, *state_, kernels).run();
  const std::lock_guard lock(state_->mutex);
  state_->counts.seconds += stopwatch.seconds();
  return programs;
}

bool ProgramLoader::would_compile_aside(std::span<const KernelSource> kernels) const {
  return Acquisition(*pool_, *state_, kernels).would_compile_aside();
}

CacheHold ProgramLoader::begin_first_run(std::span<const KernelLaunch> launches) {
  const Driver& driver = pool_->driver;
  std::map<std::shared_ptr<Program>, LaunchForms> by_program;
  {
    const std::lock_guard lock(state_->mutex);
    for (const auto& [kernel, groups, group_size] : launches) {
      const auto known = state_->by_name.find(std::string(kernel));
      if (known == state_->by_name.end()) continue;
      LaunchForms& forms = by_program[known->second];
      if (driver.compiles_at_launch() && groups > 0)
        forms.insert(driver.traits().launch_form(kernel, groups, group_size));
    }
  }
  std::vector<ProgramLaunches> runs;
  runs.reserve(by_program.size());
  for (auto& [program, launched] : by_program) runs.push_back({program, std::move(launched)});

  CacheHold run;
  run.state_ = std::make_unique<CacheHold::State>(pool_, state_, std::move(runs));
  return run;
}

ProgramCounts ProgramLoader::counts() const {
  const std::lock_guard lock(state_->mutex);
  return state_->counts;
}

}  // namespace embercl
