#include "cli/study/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "base/error.h"
#include "base/files.h"
#include "cli/interrupt.h"

namespace wafersim {
namespace {

constexpr int64_t kMostOutputBytes = 256 << 20;

/// A file in memory, which unlike a pipe never makes its writer wait.
class Capture {
 public:
  Capture() = default;
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { ::close(descriptor_); }

  void take_over(int stream) const { ::dup2(descriptor_, stream); }
  std::string text() const {
    return read_file(fmt::format("/proc/self/fd/{}", descriptor_), kMostOutputBytes);
  }

 private:
  int descriptor_ = ::memfd_create("output", MFD_CLOEXEC);
};

sigset_t child_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return signals;
}

[[noreturn]] void live_as_child(pid_t parent, const std::function<int()>& work) noexcept {
  const sigset_t signals = child_signal();
  ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  exit_on_interrupt();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::_exit(::getppid() == parent ? work() : kExitInterrupted);
}

}  // namespace

pid_t start_child(const std::function<int()>& work) {
  // Whoever started this process may have had it ignore its children. Blocked, the signal of one
  // that ends is kept for wait_for_news.
  struct sigaction before = {};
  if (::sigaction(SIGCHLD, nullptr, &before) == 0 && before.sa_handler == SIG_IGN) {
    std::signal(SIGCHLD, SIG_DFL);
  }
  const sigset_t signals = child_signal();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);

  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) live_as_child(parent, work);
  if (child > 0) return child;
  throw InputError({}, fmt::format("cannot start a process: {}", std::strerror(errno)),
                   "run it again with fewer --jobs");
}

CommandOutput run_command(const std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const Capture out;
  const Capture err;
  const pid_t child = start_child([&] {
    out.take_over(STDOUT_FILENO);
    err.take_over(STDERR_FILENO);
    ::execvp(arguments.front(), arguments.data());
    std::perror(arguments.front());
    return 1;
  });
  int ending = 0;
  while (::waitpid(child, &ending, WNOHANG) == 0) {
    if (interrupt_requested()) ::kill(child, SIGKILL);
    wait_for_news(1);
  }
  return {ending == 0, out.text(), err.text()};
}

void wait_for_news(double seconds) {
  const sigset_t signals = child_signal();
  const timespec most{time_t(seconds), int64_t(seconds * 1e9) % 1'000'000'000};
  ::sigtimedwait(&signals, nullptr, &most);
}

}  // namespace wafersim
