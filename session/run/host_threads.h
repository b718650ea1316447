#pragma once

#include <algorithm>
#include <thread>

namespace wafersim {

inline constexpr int kMostThreads = 1024;

inline int threads_for_all_cores() {
  return std::clamp(int(std::thread::hardware_concurrency()), 1, kMostThreads);
}

}  // namespace wafersim
