// Runs a function when the process exits normally, while the drivers still work.
#pragma once

#include <functional>
#include <memory>

namespace embercl {

struct ExitAction;

// `atexit` alone runs too late. Handlers run in reverse order, and compilers register destructors
// for their statics all through their work, so those would run first, under a thread that is
// still compiling. But `exit` destroys the calling thread's thread-local objects before it runs
// any handler. So the main thread gets such an object when it loads or uses the plugin, and
// `atexit`, renewed as late as can be, covers an exit from another thread.
class ExitHook {
 public:
  // `action` may run more than once, and never runs in a forked child.
  explicit ExitHook(std::function<void()> action);
  ExitHook(const ExitHook&) = delete;
  ExitHook& operator=(const ExitHook&) = delete;
  ~ExitHook();

  // Puts the hooks ahead of every exit handler registered so far.
  static void renew();

 private:
  std::shared_ptr<ExitAction> action_;
};

}  // namespace embercl
