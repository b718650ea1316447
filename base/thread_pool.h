#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace wafersim {

/// Threads for loops that take microseconds. Between loops they spin for a while, then sleep.
class ThreadPool {
 public:
  /// The caller of for_each is one of the threads.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls `body(task)` once for each task from 0 to `tasks` - 1, on any threads, and returns when
  /// all have ended. If some throw, it throws one of their exceptions. A single task stays on the
  /// calling thread. Only one loop may run at a time.
  template <typename Body>
  void for_each(int tasks, const Body& body) {
    if (tasks <= 1 || workers_.empty()) {
      for (int task = 0; task < tasks; ++task) body(task);
      return;
    }
    share({tasks, &body,
           [](const void* erased, int task) { (*static_cast<const Body*>(erased))(task); }});
  }

 private:
  struct Loop {
    int tasks = 0;
    const void* body = nullptr;
    void (*call)(const void* body, int task) = nullptr;
  };

  void share(Loop loop);
  void run_unclaimed_tasks();
  void work();

  static constexpr int kStop = -1;

  /// Read only by a thread that has claimed a task, so a loop never waits for a late worker.
  Loop loop_;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace wafersim
