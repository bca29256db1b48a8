// Decides when the work for the cache is done, and does it on another thread.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "base/os/exit_hook.hpp"
#include "plugin/runtime/programs/cache_writer.hpp"

namespace embercl {

// What one plan's first run does with one program.
struct ProgramLaunches {
  std::shared_ptr<Program> program;
  LaunchForms forms;
  bool new_forms = false;  // Whether the model has not launched them all before.
};

// A job waits for the first result of a plan that uses its program, or for a flush.
// Only a binary that is free to take is stored at once, so that a killed process leaves it behind.
// A thread exists only while there is work to do.
class Publisher {
 public:
  explicit Publisher(const Driver& driver);
  ~Publisher();

  void add(CacheJob job);
  void begin_run(const CacheClient& cache, const std::vector<ProgramLaunches>& runs);
  void end_run(const std::shared_ptr<const CacheClient>& cache,
               const std::vector<ProgramLaunches>& runs, bool succeeded);
  // Returns when one model's jobs, or all, are done.
  void flush(const CacheClient* only = nullptr);

  // Whether another process may be waiting for a run that this one has yet to finish.
  bool holds_up_others();

  // No job begins between these two, as it would take the compiler from a caller who waits.
  void pause();
  void resume();

 private:
  // What a job does next. It leaves `jobs_` after the last.
  enum class Stage {
    store_binary,  // With the member entries. The job may still gain launch forms.
    finish,        // Stores machine code, where the driver has an assembler. The job is now fixed.
  };
  // How far a job may go. It only ever moves down this list.
  enum class Clearance {
    held,      // No run of its program has ended: it may store only a binary that is free.
    released,  // It goes on whenever no first run of its program is open, and nothing is paused.
    flushed,   // Someone waits for it, so it goes on regardless.
  };
  struct Pending {
    CacheJob job;
    Clearance clearance = Clearance::held;
    Stage stage = Stage::store_binary;
  };

  bool running(const CacheJob& job) const;
  bool is_cleared(const Pending& pending) const;
  // Whether the job is at that stage, and may do it now.
  bool is_due(const Pending& pending, Stage stage) const;
  void start_worker();
  void work(std::unique_lock<std::mutex>& lock);
  bool write_next_binary(std::unique_lock<std::mutex>& lock);
  bool finish_due_jobs(std::unique_lock<std::mutex>& lock, std::unique_ptr<Assembler>& assembler);

  const Driver& driver_;
  std::mutex mutex_;
  std::condition_variable progressed_;
  std::list<Pending> jobs_;  // Only the worker erases.
  std::multiset<std::pair<const CacheClient*, const Program*>> open_runs_;
  int pauses_ = 0;
  bool working_ = false;
  std::thread worker_;
  ExitHook exit_hook_;
};

}  // namespace embercl
