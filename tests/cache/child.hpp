// A forked process that runs one function.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <stdexcept>

namespace embercl {

class Child {
 public:
  // The function's result is the exit status.
  explicit Child(const std::function<int()>& body) : id_(fork()) {
    if (id_ < 0) throw std::runtime_error("fork failed");
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(body());
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill_and_wait(); }

  // These give the exit status, or minus the signal that ended or stopped it.
  int wait() {
    int status = 0;
    waitpid(id_, &status, WUNTRACED);
    if (WIFSTOPPED(status)) return -WSTOPSIG(status);
    id_ = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  int kill_and_wait() {
    if (id_ == 0) return 0;
    kill(id_, SIGKILL);
    return wait();
  }

 private:
  pid_t id_;
};

}  // namespace embercl
