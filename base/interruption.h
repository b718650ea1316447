#pragma once

#include <exception>
#include <functional>

// The command ends its process to stop a long simulation. A program that embeds wafersim cannot.

namespace wafersim {

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

/// While this lives, its thread's simulations ask `is_wanted` at each tick whether to stop.
class InterruptionScope {
 public:
  explicit InterruptionScope(std::function<bool()> is_wanted);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

  /// Throws Interrupted if the thread's innermost scope wants that.
  static void poll();

 private:
  std::function<bool()> is_wanted_;
  const InterruptionScope* outer_;
};

}  // namespace wafersim
