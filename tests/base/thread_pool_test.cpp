#include "base/thread_pool.h"

#include <doctest/doctest.h>

#include <chrono>
#include <latch>
#include <stdexcept>

namespace wafersim {
namespace {

TEST_CASE("a pool runs each task of each loop once") {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    CHECK(pool.threads() == threads);
    for (int loop = 0; loop < 500; ++loop) {
      std::vector<int> runs(loop % 17);
      pool.for_each(loop % 17, [&](int task) { ++runs[task]; });
      REQUIRE(runs == std::vector<int>(loop % 17, 1));
    }
  }
}

TEST_CASE("a single task stays on the calling thread") {
  ThreadPool pool(2);
  std::thread::id runner;
  pool.for_each(1, [&](int) { runner = std::this_thread::get_id(); });
  CHECK(runner == std::this_thread::get_id());
}

TEST_CASE("sleeping workers wake for a loop") {
  ThreadPool pool(3);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  // No task can end until three threads have one each.
  std::latch together(3);
  pool.for_each(3, [&](int) { together.arrive_and_wait(); });
  CHECK(together.try_wait());
}

TEST_CASE("a task's exception reaches the caller, and the pool goes on") {
  ThreadPool pool(2);
  const auto fail_once = [](int task) {
    if (task == 5) throw std::runtime_error("task 5");
  };
  CHECK_THROWS_WITH(pool.for_each(8, fail_once), "task 5");
  CHECK_NOTHROW(pool.for_each(5, fail_once));
}

}  // namespace
}  // namespace wafersim
