#include "plugin/runtime/programs/exit_hook.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace embercl {
namespace {

struct ExitActions {
  pid_t process = getpid();
  std::recursive_mutex mutex;
  std::vector<const std::function<void()>*> actions;
};

// Never destroyed, as it is used during exit. A forked child starts a list of its own, because
// the parent's may be locked by a thread that the child lacks.
ExitActions& exit_actions() {
  static std::atomic<ExitActions*> current = nullptr;
  ExitActions* known = current;
  if (known != nullptr && known->process == getpid()) return *known;
  auto fresh = std::make_unique<ExitActions>();
  return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

void run_exit_actions() {
  ExitActions& list = exit_actions();
  const std::lock_guard lock(list.mutex);
  for (const auto* action : list.actions) (*action)();
}

bool watch_main_thread() noexcept {
  struct Watcher {
    ~Watcher() { run_exit_actions(); }
  };
  // Any other thread may end long before the process does.
  if (gettid() != getpid()) return false;
  thread_local const Watcher watcher;
  return true;
}

[[maybe_unused]] const bool watched_from_loading = watch_main_thread();

}  // namespace

ExitHook::ExitHook(std::function<void()> action) : action_(std::move(action)) {
  ExitActions& list = exit_actions();
  const std::lock_guard lock(list.mutex);
  list.actions.push_back(&action_);
}

ExitHook::~ExitHook() {
  ExitActions& list = exit_actions();
  const std::lock_guard lock(list.mutex);
  std::erase(list.actions, &action_);
}

void ExitHook::renew() {
  watch_main_thread();
  std::atexit(run_exit_actions);
}

}  // namespace embercl
