#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Slurm, through its own commands. A cluster that does not answer or refuses is an InputError.

namespace wafersim::slurm {

struct Task {
  int64_t job = 0;  ///< The array's.
  int64_t index = 0;
  std::string state;   ///< Such as RUNNING or TIMEOUT.
  std::string reason;  ///< Why it waits.

  bool has_ended() const;
  bool is_held() const;
};

/// This user's tasks of this name. Slurm remembers those that have ended for a few minutes.
std::vector<Task> tasks_named(const std::string& name);

/// The most tasks that the site allows in an array, and that leave half its free places to others.
int64_t most_tasks();

/// Refuses an option that would keep a job from being found again.
void check_options(std::span<const std::string> options);

/// Gives the job's number, or nothing if a limit on this user's jobs asks for fewer tasks.
std::optional<int64_t> submit_array(const std::string& name, const std::filesystem::path& script,
                                    int64_t tasks, std::span<const std::string> options);

}  // namespace wafersim::slurm
