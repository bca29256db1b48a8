#include "plugin/runtime/execution/loaded_model.hpp"

#include <algorithm>

#include "base/stopwatch.hpp"
#include "plugin/runtime/execution/inputs.hpp"
#include "plugin/runtime/execution/tuning_file.hpp"
#include "plugin/runtime/execution/weights.hpp"

namespace embercl {

LoadedModel::LoadedModel(std::shared_ptr<Runtime> runtime, const Graph& graph,
                         const ModelOptions& options)
    : runtime_(std::move(runtime)),
      inputs_(declarations(graph, graph.inputs)),
      outputs_(declarations(graph, graph.outputs)) {
  const auto first_inputs = inputs_of_shapes(inputs_, settle_shapes(inputs_, options.shapes));
  if (options.declared_shapes_are_hints) {
    for (Value& input : inputs_) input.shape.reset();
  }
  const Stopwatch waiting;
  touch_constants(graph, [&] { return runtime_->has_device(); });
  const Device& device = runtime_->device();
  statistics_.driver_wait_seconds = waiting.seconds();

  target_ = stored_target(device, runtime_->config(), *runtime_->store(), runtime_->log());
  if (options.adjust_target) options.adjust_target(target_);
  while (true) {
    try {
      load(graph, first_inputs, options.declared_shapes_are_hints);
      return;
    } catch (const Error& error) {
      if (!narrow_target(target_, error, runtime_->log())) throw;
    }
  }
}

LoadedModel::LoadedModel(const LoadedModel& other, TuningTable tuning, std::shared_ptr<Store> store)
    : runtime_(other.runtime_),
      context_(other.context_),
      inputs_(other.inputs_),
      outputs_(other.outputs_),
      reads_input_values_(other.reads_input_values_),
      weights_(other.weights_),
      programs_(std::in_place, context_->programs(), std::move(store), runtime_->log()) {
  const std::lock_guard lock(other.mutex_);
  target_ = other.target_;
  target_.tuning = std::move(tuning);
  planner_ = other.planner_->retarget(target_);
}

LoadedModel::~LoadedModel() { weight_run_.done(); }

std::vector<cl::Program> LoadedModel::programs_for(std::span<const KernelSource> kernels,
                                                   std::span<const Tensor> inputs) {
  try {
    return programs_->get(kernels);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::cache_miss || inputs.empty()) throw;
    fail(error.kind(), "{}. The input shapes are {}", error.what(),
         input_shapes_text(inputs_, inputs));
  }
}

// Each stage starts as soon as it can: planning needs only the device's facts, and uploading needs
// no program.
void LoadedModel::load(const Graph& graph, std::optional<std::vector<Tensor>> first_inputs,
                       bool are_guessed) {
  Stopwatch watch;
  auto [weight_plan, planner] = compile_graph(graph, target_);
  reads_input_values_.assign(inputs_.size(), false);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    reads_input_values_[i] = planner.reads_input_values(i);
    if (reads_input_values_[i]) first_inputs.reset();
  }
  Plan first_plan;
  try {
    if (first_inputs) first_plan = planner.plan(*first_inputs);
  } catch (const Error&) {
    // The run may bring other shapes, or never come, as in a branch that is not taken.
    if (!are_guessed) throw;
    first_inputs.reset();
  }
  std::vector<KernelSource> kernels = weight_plan.kernels;
  kernels.insert(kernels.end(), first_plan.kernels.begin(), first_plan.kernels.end());
  statistics_.plan_seconds += watch.lap();

  touch_constants(graph, [&] { return runtime_->has_context(); });
  context_ = runtime_->context();
  statistics_.driver_seconds = runtime_->driver_seconds();
  statistics_.driver_wait_seconds += watch.lap();

  WeightLoader loader(*context_, weight_plan);
  if (!programs_) {
    programs_.emplace(
        context_->programs(), runtime_->store(), runtime_->log(),
        [this](size_t done, size_t total) { runtime_->report_progress("building", done, total); });
  }
  const std::vector<cl::Program> programs =
      programs_for(kernels, first_inputs.value_or(std::vector<Tensor>()));
  const auto split = programs.begin() + ptrdiff_t(weight_plan.kernels.size());
  auto repacking = std::make_shared<const Executable>(
      std::move(weight_plan), std::vector(programs.begin(), split), context_->device());
  auto first = std::make_shared<const Executable>(
      std::move(first_plan), std::vector(split, programs.end()), context_->device());
  statistics_.upload_seconds += loader.wait_for_uploads();

  watch.lap();
  weight_run_.done();
  weight_run_ = programs_->begin_first_run(repacking->plan);
  weights_ = loader.finish(std::move(repacking));
  statistics_.repack_seconds += watch.lap();

  spare_queue_ = loader.queue();
  planner_ = std::move(planner);
  if (first_inputs) {
    std::string key;
    write_plan_key(*first_inputs, reads_input_values_, key);
    plans_.insert(key, std::move(first));
    ++statistics_.plans;
  }
}

std::shared_ptr<const Executable> LoadedModel::executable(const std::string& key,
                                                          std::span<const Tensor> inputs) {
  // Other threads go on with their own plans while this one builds.
  std::unique_lock lock(mutex_);
  if (const auto* known = plans_.find(key)) return *known;
  Planner planner = *planner_;
  const uint64_t generation = generation_;
  lock.unlock();

  std::optional<Target> narrowed;
  while (true) {
    const Stopwatch watch;
    Plan plan = planner.plan(inputs);
    const double plan_seconds = watch.seconds();
    try {
      std::vector<cl::Program> programs = programs_for(plan.kernels, inputs);
      auto made = std::make_shared<const Executable>(std::move(plan), std::move(programs),
                                                     context_->device());
      lock.lock();
      if (generation != generation_) return made;  // It serves one run, which checks it.
      if (narrowed) {
        target_ = std::move(*narrowed);
        planner_ = planner;
      }
      statistics_.plan_seconds += plan_seconds;
      ++statistics_.plans;
      return plans_.insert(key, std::move(made));
    } catch (const Error& error) {
      if (!narrowed) narrowed = target();
      if (!narrow_target(*narrowed, error, runtime_->log())) throw;
      planner = planner.retarget(*narrowed);
    }
  }
}

void LoadedModel::widen(const UnfitHalves& unfit, bool wholly) {
  const std::lock_guard lock(mutex_);
  unfit.widen(target_, runtime_->log());
  if (wholly) target_.precision = Precision::f32;
  planner_ = planner_->retarget(target_);
  plans_.clear();
  ++generation_;
}

Target LoadedModel::target() const {
  const std::lock_guard lock(mutex_);
  return target_;
}

ModelStatistics LoadedModel::statistics() const {
  const ProgramCounts counts = programs_->counts();
  const std::lock_guard lock(mutex_);
  ModelStatistics statistics = statistics_;
  statistics.program_seconds = counts.seconds;
  statistics.programs_built = counts.source_builds;
  statistics.programs_loaded = counts.hits;
  statistics.programs_shared = counts.shared;
  statistics.weight_bytes = weights_.bytes();
  return statistics;
}

cl::CommandQueue LoadedModel::take_queue() {
  const std::lock_guard lock(mutex_);
  if (spare_queue_() == nullptr) return context_->new_queue();
  return std::exchange(spare_queue_, cl::CommandQueue());
}

void LoadedModel::end_first_run(CacheHold& run) {
  run.done();
  const std::lock_guard lock(mutex_);
  weight_run_.done();
}

void LoadedModel::flush_cache() {
  CacheHold none;
  end_first_run(none);
  context_->programs().flush();
}

}  // namespace embercl
