#include "cli/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <initializer_list>

namespace wafersim {
namespace {

// Tools such as timeout(1) send one request as two signals, to the process and to its group.
constexpr double kSameRequestSeconds = 1;

std::atomic<double> requested_at = 0;
static_assert(std::atomic<double>::is_always_lock_free, "a signal handler may not take a lock");

void exit_now(int) { _exit(kExitInterrupted); }

void note_request(int signal) {
  timespec clock;
  clock_gettime(CLOCK_MONOTONIC, &clock);
  const double now = double(clock.tv_sec) + 1e-9 * double(clock.tv_nsec);
  if (requested_at == 0) requested_at = now;
  if (now - requested_at >= kSameRequestSeconds) exit_now(signal);
}

void handle_with(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

void exit_on_interrupt() { handle_with(exit_now); }

void defer_interrupts() { handle_with(note_request); }

bool interrupt_requested() { return requested_at != 0; }

}  // namespace wafersim
