#include "base/thread_pool.h"

#include <system_error>
#include <utility>

namespace wafersim {
namespace {

/// Enough to bridge the serial work between two loops. Each spin yields, so that a machine with
/// more threads than cores loses little.
constexpr int kSpinsBeforeSleep = 2000;

}  // namespace

ThreadPool::ThreadPool(int threads) {
  workers_.reserve(threads);
  try {
    for (int worker = 1; worker < threads; ++worker) workers_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The host has no room for more threads, and no result depends on their number.
  }
}

ThreadPool::~ThreadPool() {
  unclaimed_ = kStop;
  unclaimed_.notify_all();
}

void ThreadPool::share(Loop loop) {
  loop_ = loop;
  unfinished_ = loop.tasks;
  unclaimed_ = loop.tasks;
  unclaimed_.notify_all();
  run_unclaimed_tasks();
  while (unfinished_ > 0) std::this_thread::yield();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::run_unclaimed_tasks() {
  for (int unclaimed = unclaimed_; unclaimed > 0;) {
    if (!unclaimed_.compare_exchange_weak(unclaimed, unclaimed - 1)) continue;
    try {
      loop_.call(loop_.body, loop_.tasks - unclaimed);
    } catch (...) {
      const std::scoped_lock lock(failure_mutex_);
      failure_ = std::current_exception();
    }
    --unfinished_;
    unclaimed = unclaimed_;
  }
}

void ThreadPool::work() {
  while (unclaimed_ != kStop) {
    run_unclaimed_tasks();
    for (int spin = 0; spin < kSpinsBeforeSleep && unclaimed_ == 0; ++spin) {
      std::this_thread::yield();
    }
    unclaimed_.wait(0);
  }
}

}  // namespace wafersim
