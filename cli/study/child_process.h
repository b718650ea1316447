#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace wafersim {

/// Calls `work` in a copy of this process, which exits with what that returns. The copy does not
/// outlive this process, however that ends. This process must have no other threads.
pid_t start_child(const std::function<int()>& work);

struct CommandOutput {
  bool succeeded = false;
  std::string out;
  std::string err;
};

/// Runs a program that is on the PATH to its end. No shell sees the words.
CommandOutput run_command(const std::vector<std::string>& words);

/// Sleeps, but no longer than until a child ends or a signal is handled.
void wait_for_news(double seconds);

}  // namespace wafersim
