#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "base/units.h"

namespace wafersim {
namespace {

constexpr int kBarWidth = 24;
constexpr std::chrono::milliseconds kRedrawEvery{100};

/// Line wrapping is off meanwhile, so that a narrow window cuts the line and does not scroll.
void redraw(std::string_view line) {
  std::fputs(fmt::format("\r\x1b[?7l{}\x1b[K\x1b[?7h", line).c_str(), stderr);
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (first_) redraw("");
}

void ProgressBar::show(const Progress& progress) {
  if (!on_terminal_) return;
  const Clock::time_point now = Clock::now();
  if (!first_ || first_->activity != progress.activity || progress.done == 0) {
    first_ = progress;
    began_ = now;
  } else if (now - drawn_ < kRedrawEvery) {
    return;
  }
  drawn_ = now;

  const auto filled = int(kBarWidth * progress.done / progress.total);
  std::string line =
      fmt::format("{} {:█<{}}{:░<{}} {}/{}", progress.activity, "", filled, "", kBarWidth - filled,
                  format_exact(progress.done), format_exact(progress.total));
  if (progress.loss) line += fmt::format("  loss {:.4g}", *progress.loss);
  if (progress.done > first_->done) {
    const double each =
        std::chrono::duration<double>(now - began_).count() / double(progress.done - first_->done);
    line += fmt::format("  {} left",
                        format_seconds(std::ceil(each * double(progress.total - progress.done))));
  }
  redraw(line);
}

}  // namespace wafersim
