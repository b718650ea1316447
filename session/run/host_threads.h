#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>

namespace wafersim {

inline constexpr int kMostThreads = 1024;

/// Those that this process may use, which under Slurm or `taskset` are fewer than the computer's.
inline int threads_for_all_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : int(std::thread::hardware_concurrency());
  return std::clamp(cores, 1, kMostThreads);
}

}  // namespace wafersim
