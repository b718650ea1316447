#include "cli/study/workers.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <map>

#include "cli/interrupt.h"
#include "cli/study/child_process.h"
#include "session/commands.h"

namespace wafersim {
namespace {

void require_same_files(const Workers& workers) {
  if (!workers.fingerprints.files_changed()) return;
  throw InputError({}, "a file that the study reads has changed while it ran",
                   "run it again, which keeps the points that are still the same");
}

int work_on(const NamedPoint& point, const Workers& workers) {
  // Short of memory, the kernel then kills a point and not the study.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  Result storing;
  attempt(storing, [&] {
    const PointOutcome outcome =
        simulate_point(workers.study, point.index, workers.scratch / point.fingerprint);
    require_same_files(workers);
    workers.store.put(point.fingerprint, outcome);
  });
  return storing.status == Status::ok ? 0 : 1;
}

std::string cause_of_death(int ending) {
  if (!WIFSIGNALED(ending)) return "its process ended without storing a result";
  if (WTERMSIG(ending) == SIGKILL) return "its process was killed, most likely for lack of memory";
  return fmt::format("its process died of signal {} ({})", WTERMSIG(ending),
                     strsignal(WTERMSIG(ending)));
}

/// The processes that are at work. Those that are left when it goes are killed.
class Crew {
 public:
  explicit Crew(const Workers& workers) : workers_(workers) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() {
    for (const auto& [process, point] : running_) ::kill(process, SIGKILL);
    for (const auto& [process, point] : running_) ::waitpid(process, nullptr, 0);
  }

  /// Gives the points that have no final outcome.
  NamedPoints run(const NamedPoints& points, int at_once, const std::function<void()>& after_each) {
    auto next = points.begin();
    while (!interrupt_requested()) {
      if (next != points.end() && std::ssize(running_) < at_once) {
        const NamedPoint& point = *next++;
        running_.emplace(start_child([&] { return work_on(point, workers_); }), point);
      } else if (running_.empty()) {
        break;
      } else if (reap_one()) {
        after_each();
      } else {
        wait_for_news(1);
      }
    }
    return unsettled_;
  }

 private:
  bool reap_one() {
    int ending = 0;
    const auto ended = running_.extract(::waitpid(-1, &ending, WNOHANG));
    if (!ended) return false;
    const NamedPoint& point = ended.mapped();
    std::error_code ignored;
    remove_all(workers_.scratch / point.fingerprint, ignored);
    if (workers_.store.has_final(point.fingerprint)) return true;

    require_same_files(workers_);
    unsettled_.push_back(point);
    const bool was_interrupted = WIFEXITED(ending) && WEXITSTATUS(ending) == kExitInterrupted;
    if (ending != 0 && !was_interrupted) {
      workers_.store.put(point.fingerprint,
                         {Status::internal_error, cause_of_death(ending), /*is_final=*/false});
    }
    return true;
  }

  const Workers& workers_;
  std::map<pid_t, NamedPoint> running_;
  NamedPoints unsettled_;
};

}  // namespace

void Workers::run(const NamedPoints& points, int at_once) const {
  const NamedPoints unsettled = Crew(*this).run(points, at_once, after_each);
  Crew(*this).run(unsettled, 1, [] {});
}

}  // namespace wafersim
