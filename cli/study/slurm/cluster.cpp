#include "cli/study/slurm/cluster.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "cli/study/child_process.h"

namespace wafersim::slurm {
namespace {

constexpr std::string_view kEndStates[] = {"BOOT_FAIL", "CANCELLED",    "COMPLETED", "DEADLINE",
                                           "FAILED",    "NODE_FAIL",    "PREEMPTED", "REVOKED",
                                           "TIMEOUT",   "OUT_OF_MEMORY"};
/// Such a task waits until somebody releases it.
constexpr std::string_view kHeldStates[] = {"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"};
constexpr std::string_view kOwnOptions[] = {"--array", "-a", "--job-name", "-J",
                                            "--wait",  "-W", "--clusters", "-M",
                                            "--quiet", "-Q", "--wrap",     "--test-only"};
/// With these, squeue would hide a job, and sbatch would not return.
constexpr const char* kUpsettingVariables[] = {
    "SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_NAMES", "SQUEUE_PARTITION",
    "SQUEUE_QOS",     "SQUEUE_USERS",    "SBATCH_WAIT"};

/// As sbatch reads it: a long option may be cut short, and a letter may follow those that take no
/// value.
bool is_own(const std::string& option) {
  const size_t letter = std::min(option.find_first_not_of("HOsv", 1), option.size() - 1);
  const std::string name = option.starts_with("--") ? option.substr(0, option.find('='))
                                                    : std::string{'-', option[letter]};
  return std::ranges::any_of(kOwnOptions,
                             [&](std::string_view own) { return own.starts_with(name); });
}

CommandOutput run_client(const std::vector<std::string>& words) {
  for (const char* name : kUpsettingVariables) ::unsetenv(name);
  CommandOutput output = run_command(words);
  output.err.erase(output.err.find_last_not_of('\n') + 1);
  return output;
}

std::string answer_to(const std::vector<std::string>& words) {
  const CommandOutput output = run_client(words);
  if (output.succeeded) return output.out;
  throw InputError({}, "Slurm does not answer: " + output.err,
                   "run this where `squeue` works, or leave out --slurm");
}

std::string queue(std::vector<std::string> options) {
  options.insert(options.begin(), {"squeue", "--noheader", "--all", "--array", "--states=all"});
  return answer_to(options);
}

/// Reads `MaxArraySize    = 1001` and `max_array_tasks=100` alike.
std::optional<int64_t> number_after(std::string_view name, const std::string& configuration) {
  const size_t place = configuration.find(name);
  if (place == std::string::npos) return std::nullopt;
  std::istringstream rest(configuration.substr(place + name.size(), 64));
  char equals = 0;
  int64_t number = 0;
  return rest >> equals >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

bool Task::has_ended() const { return std::ranges::count(kEndStates, state) > 0; }

bool Task::is_held() const { return std::ranges::count(kHeldStates, state) > 0; }

std::vector<Task> tasks_named(const std::string& name) {
  std::istringstream lines(
      queue({fmt::format("--user={}", ::getuid()), "--name=" + name, "--format=%F %T %K %r"}));
  std::vector<Task> tasks;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    Task task;
    if (!(words >> task.job >> task.state)) continue;
    std::getline(words >> task.index >> std::ws, task.reason);
    tasks.push_back(std::move(task));
  }
  return tasks;
}

int64_t most_tasks() {
  const std::string configuration = answer_to({"scontrol", "show", "config"});
  int64_t most = number_after("MaxArraySize", configuration).value_or(1);
  if (most == 0) {
    throw InputError({}, "this cluster has no job arrays: its MaxArraySize is 0",
                     "leave out --slurm, and submit the whole sweep as one job");
  }
  most = std::min(most, number_after("max_array_tasks", configuration).value_or(most));
  if (const auto places = number_after("MaxJobCount", configuration)) {
    most = std::min(most, (*places - std::ranges::count(queue({"--format=%i"}), '\n')) / 2);
  }
  return std::max<int64_t>(most, 1);
}

void check_options(std::span<const std::string> options) {
  if (std::getenv("SBATCH_CLUSTERS") != nullptr) {
    throw InputError({}, "SBATCH_CLUSTERS would send the job where squeue does not look for it",
                     "name the one cluster in SLURM_CLUSTERS instead, which both of them read");
  }
  for (const std::string& option : options) {
    if (!option.starts_with('-') || option == "--") {
      throw InputError({}, in_quotes(option) + " is not an option of sbatch",
                       "write it like --sbatch=--mem=4G");
    }
    if (is_own(option)) {
      throw InputError({}, "a sweep could not follow a job that is submitted with " + option,
                       "leave it out; --jobs sets the number of tasks");
    }
  }
}

std::optional<int64_t> submit_array(const std::string& name, const std::filesystem::path& script,
                                    int64_t tasks, std::span<const std::string> options) {
  // The script keeps its own log, since Slurm would read a % in the folder's name as a pattern.
  std::vector<std::string> words{"sbatch", "--output=/dev/null"};
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), {"--parsable", "--job-name=" + name,
                             fmt::format("--array=0-{}", tasks - 1), absolute(script)});
  const CommandOutput output = run_client(words);
  int64_t job = 0;
  if (output.succeeded && std::istringstream(output.out) >> job) return job;
  // Such as AssocMaxSubmitJobLimit and QOSMaxSubmitJobPerUserLimit.
  if (tasks > 1 && output.err.find("SubmitJob") != std::string::npos) return std::nullopt;
  throw InputError({}, "Slurm refused the job: " + output.err,
                   "check the options for sbatch, such as --partition and --time");
}

}  // namespace wafersim::slurm
