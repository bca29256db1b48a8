#include "plugin/runtime/programs/publisher.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "plugin/runtime/programs/run_in_parallel.hpp"

namespace embercl {

Publisher::Publisher(const Driver& driver)
    : driver_(driver), owner_(getpid()), exit_hook_([this] { flush(); }) {}

Publisher::~Publisher() { flush(); }

bool Publisher::inherited() const { return getpid() != owner_; }

void Publisher::add(CacheJob job) {
  if (inherited() || !job.cache->store->writable()) return;
  ExitHook::renew();
  const std::lock_guard lock(mutex_);
  jobs_.push_back({std::move(job)});
  start_worker();
}

void Publisher::begin_run(const std::vector<ProgramRun>& runs) {
  if (inherited()) return;
  const std::lock_guard lock(mutex_);
  for (const ProgramRun& run : runs) ++run.program->open_runs;
  for (const Pending& pending : jobs_) {
    if (pending.job.claim && pending.job.program->open_runs > 0) pending.job.claim->set_idle(false);
  }
}

void Publisher::end_run(const std::shared_ptr<const ModelCache>& cache,
                        const std::vector<ProgramRun>& runs, bool succeeded) {
  if (inherited()) return;
  const std::lock_guard lock(mutex_);
  for (const ProgramRun& run : runs) {
    --run.program->open_runs;
    if (succeeded) run.program->launched.insert(run.variants.begin(), run.variants.end());

    Pending* unwritten = nullptr;
    for (Pending& pending : jobs_) {
      if (pending.job.cache != cache || pending.job.program != run.program) continue;
      pending.released = true;
      if (!pending.binary_written) unwritten = &pending;
    }
    if (!succeeded || !run.new_variants || !cache->store->writable()) continue;
    if (unwritten == nullptr) {
      unwritten = &jobs_.emplace_back(Pending{{cache, run.program}, /*released=*/true});
    }
    unwritten->job.variants.insert(run.variants.begin(), run.variants.end());
  }
  start_worker();
}

void Publisher::release_all(const ModelCache& cache) {
  if (inherited()) return;
  const std::lock_guard lock(mutex_);
  for (Pending& pending : jobs_) pending.released |= pending.job.cache.get() == &cache;
  start_worker();
}

bool Publisher::holds_up_others() {
  if (inherited()) return false;
  const std::lock_guard lock(mutex_);
  return std::any_of(jobs_.begin(), jobs_.end(), [&](const Pending& pending) {
    return pending.job.claim && !pending.binary_written && !ready_for_binary(pending);
  });
}

void Publisher::pause() {
  if (inherited()) return;
  const std::lock_guard lock(mutex_);
  ++pauses_;
}

void Publisher::resume() {
  if (inherited()) return;
  const std::lock_guard lock(mutex_);
  --pauses_;
  start_worker();
}

void Publisher::flush() {
  if (inherited()) return;
  std::unique_lock lock(mutex_);
  if (worker_.get_id() == std::this_thread::get_id()) return;  // A compiler has called `exit`.
  ++flushes_;
  // Not on this thread if it can be helped: during exit, the driver's thread-locals here are gone.
  start_worker();
  worker_done_.wait(lock, [&] { return !working_; });
  if (!jobs_.empty()) work(lock);
  --flushes_;
  if (worker_.joinable()) worker_.join();
}

bool Publisher::ready_to_finish(const Pending& pending) const {
  return flushes_ > 0 || (pending.released && pauses_ == 0 && pending.job.program->open_runs == 0);
}

bool Publisher::ready_for_binary(const Pending& pending) const {
  const bool new_ptx = driver_.gives_ptx() && pending.job.entries == CacheJob::Entries::replace;
  return !pending.binary_written && (new_ptx || ready_to_finish(pending));
}

void Publisher::start_worker() {
  const auto ready = [&](const Pending& job) {
    return ready_for_binary(job) || ready_to_finish(job);
  };
  if (working_ || std::none_of(jobs_.begin(), jobs_.end(), ready)) return;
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
  std::unique_ptr<CubinLinker> linker;
  for (;;) {
    if (write_next_binary(lock) || finish_ready_jobs(lock, linker)) continue;
    if (!linker) break;
    lock.unlock();
    linker.reset();
    lock.lock();
  }
  working_ = false;
  worker_done_.notify_all();
}

bool Publisher::write_next_binary(std::unique_lock<std::mutex>& lock) {
  const auto next = std::find_if(jobs_.begin(), jobs_.end(),
                                 [&](const Pending& pending) { return ready_for_binary(pending); });
  if (next == jobs_.end()) return false;
  next->binary_written = true;
  {
    const CacheJob job = next->job;
    const Variants launched = job.program->launched;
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

bool Publisher::finish_ready_jobs(std::unique_lock<std::mutex>& lock,
                                  std::unique_ptr<CubinLinker>& linker) {
  std::vector<CacheJob> batch;
  jobs_.remove_if([&](Pending& pending) {
    if (!pending.binary_written || !ready_to_finish(pending)) return false;
    batch.push_back(std::move(pending.job));
    return true;
  });
  if (batch.empty()) return false;
  lock.unlock();
  if (driver_.gives_ptx()) {
    if (!linker) linker = std::make_unique<CubinLinker>(driver_.device());
    run_in_parallel(batch.size(), driver_.build_threads(),
                    [&](size_t i) { write_cubin(driver_, batch[i], *linker); });
    ExitHook::renew();
  }
  batch.clear();
  lock.lock();
  return true;
}

}  // namespace embercl
