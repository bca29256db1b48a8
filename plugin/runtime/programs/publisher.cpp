#include "plugin/runtime/programs/publisher.hpp"

#include <algorithm>
#include <system_error>

#include "plugin/runtime/programs/run_in_parallel.hpp"

namespace embercl {

Publisher::Publisher(const Driver& driver) : driver_(driver), exit_hook_([this] { flush(); }) {}

Publisher::~Publisher() { flush(); }

void Publisher::add(CacheJob job) {
  if (!job.cache->store->writable()) return;
  ExitHook::renew();
  const std::lock_guard lock(mutex_);
  jobs_.push_back({std::move(job)});
  start_worker();
}

void Publisher::begin_run(const CacheClient& cache, const std::vector<ProgramLaunches>& runs) {
  const std::lock_guard lock(mutex_);
  for (const ProgramLaunches& run : runs) open_runs_.emplace(&cache, run.program.get());
  for (const Pending& pending : jobs_) {
    if (pending.job.claim && running(pending.job)) pending.job.claim->set_idle(false);
  }
}

void Publisher::end_run(const std::shared_ptr<const CacheClient>& cache,
                        const std::vector<ProgramLaunches>& runs, bool succeeded) {
  const std::lock_guard lock(mutex_);
  for (const ProgramLaunches& run : runs) {
    open_runs_.erase(open_runs_.find({cache.get(), run.program.get()}));
    if (succeeded) run.program->launched.insert(run.forms.begin(), run.forms.end());

    Pending* unwritten = nullptr;
    for (Pending& pending : jobs_) {
      if (pending.job.cache != cache || pending.job.program != run.program) continue;
      if (pending.clearance == Clearance::held) pending.clearance = Clearance::released;
      if (pending.stage == Stage::store_binary) unwritten = &pending;
    }
    if (!succeeded || !run.new_forms || !cache->store->writable()) continue;
    if (unwritten == nullptr) {
      unwritten = &jobs_.emplace_back(Pending{{cache, run.program}, Clearance::released});
    }
    unwritten->job.forms.insert(run.forms.begin(), run.forms.end());
  }
  start_worker();
}

bool Publisher::holds_up_others() {
  const std::lock_guard lock(mutex_);
  return std::any_of(jobs_.begin(), jobs_.end(), [&](const Pending& pending) {
    return pending.job.claim && pending.stage == Stage::store_binary &&
           !is_due(pending, Stage::store_binary);
  });
}

void Publisher::pause() {
  const std::lock_guard lock(mutex_);
  ++pauses_;
}

void Publisher::resume() {
  const std::lock_guard lock(mutex_);
  --pauses_;
  start_worker();
}

void Publisher::flush(const CacheClient* only) {
  std::unique_lock lock(mutex_);
  if (worker_.get_id() == std::this_thread::get_id()) return;  // A compiler has called `exit`.
  const auto chosen = [&](const Pending& pending) {
    return only == nullptr || pending.job.cache.get() == only;
  };
  while (std::any_of(jobs_.begin(), jobs_.end(), chosen) || (only == nullptr && working_)) {
    for (Pending& pending : jobs_) {
      if (chosen(pending)) pending.clearance = Clearance::flushed;
    }
    // Not on this thread if it can be helped: during exit, its thread-locals are gone.
    start_worker();
    if (working_) {
      progressed_.wait(lock);
    } else {
      work(lock);
    }
  }
  if (!working_ && worker_.joinable()) worker_.join();
}

bool Publisher::running(const CacheJob& job) const {
  return open_runs_.contains({job.cache.get(), job.program.get()});
}

bool Publisher::is_cleared(const Pending& pending) const {
  return pending.clearance == Clearance::flushed ||
         (pending.clearance == Clearance::released && pauses_ == 0 && !running(pending.job));
}

bool Publisher::is_due(const Pending& pending, Stage stage) const {
  if (pending.stage != stage) return false;
  const bool is_free = stage == Stage::store_binary && driver_.traits().binary_is_free &&
                       pending.job.entries == CacheJob::Entries::replace;
  return is_free || is_cleared(pending);
}

void Publisher::start_worker() {
  const auto due = [&](const Pending& pending) { return is_due(pending, pending.stage); };
  if (working_ || std::none_of(jobs_.begin(), jobs_.end(), due)) return;
  if (worker_.joinable()) worker_.join();
  ExitHook::renew();
  try {
    worker_ = std::thread([this] {
      std::unique_lock lock(mutex_);
      work(lock);
    });
    working_ = true;
  } catch (const std::system_error&) {
    // The jobs wait for the next try, or for a flush.
  }
}

void Publisher::work(std::unique_lock<std::mutex>& lock) {
  working_ = true;
  std::unique_ptr<Assembler> assembler;
  for (;;) {
    if (write_next_binary(lock) || finish_due_jobs(lock, assembler)) continue;
    if (!assembler) break;
    lock.unlock();
    assembler.reset();
    lock.lock();
  }
  working_ = false;
  progressed_.notify_all();
}

bool Publisher::write_next_binary(std::unique_lock<std::mutex>& lock) {
  const auto next = std::find_if(jobs_.begin(), jobs_.end(), [&](const Pending& pending) {
    return is_due(pending, Stage::store_binary);
  });
  if (next == jobs_.end()) return false;
  next->stage = Stage::finish;
  {
    const CacheJob job = next->job;
    const LaunchForms launched = job.program->launched;
    next->job.claim.reset();
    lock.unlock();
    // Others may be waiting for any job in line behind this one.
    if (job.claim) job.claim->set_idle(false);
    write_binary(driver_, job, launched);
    if (job.entries != CacheJob::Entries::sound) ExitHook::renew();
  }
  lock.lock();
  return true;
}

bool Publisher::finish_due_jobs(std::unique_lock<std::mutex>& lock,
                                std::unique_ptr<Assembler>& assembler) {
  std::vector<std::list<Pending>::iterator> batch;
  for (auto pending = jobs_.begin(); pending != jobs_.end(); ++pending) {
    if (is_due(*pending, Stage::finish)) batch.push_back(pending);
  }
  if (batch.empty()) return false;
  if (driver_.has_assembler()) {
    lock.unlock();  // Nothing changes a job once its binary is written.
    if (!assembler) assembler = driver_.traits().new_assembler(driver_.device());
    run_in_parallel(batch.size(), driver_.build_threads(),
                    [&](size_t i) { write_machine_code(driver_, batch[i]->job, *assembler); });
    ExitHook::renew();
    lock.lock();
  }
  for (const auto& pending : batch) jobs_.erase(pending);
  progressed_.notify_all();
  return true;
}

}  // namespace embercl
