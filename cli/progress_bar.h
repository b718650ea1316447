#pragma once

#include <chrono>
#include <optional>

#include "session/run/run_options.h"

namespace wafersim {

/// One line on standard error, redrawn in place and wiped at the end. Off a terminal it is silent.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  std::optional<Progress> first_;  ///< Of the present loop, which a resume begins part way.
  Clock::time_point began_;
  Clock::time_point drawn_;
};

}  // namespace wafersim
