#include "cli/study/slurm/task.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "cli/interrupt.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostPlanBytes = 64 << 20;

/// One word for the shell, whatever it holds.
std::string shell_word(const fs::path& path) {
  std::string word = "'";
  for (const char c : path.native()) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + '\'';
}

/// Nothing of the study is in it, only three paths.
std::string task_script(const fs::path& study_folder) {
  return fmt::format(R"(#!/bin/sh
# One task of a wafersim sweep; format_version {}.
folder={}
exec >>"$folder/slurm/task-$SLURM_ARRAY_TASK_ID.log" 2>&1
cd {} && exec {} sweep "$folder" --task "$SLURM_ARRAY_TASK_ID"
)",
                     kStudyFormatVersion, shell_word(absolute(study_folder)),
                     shell_word(fs::current_path()),
                     shell_word(fs::read_symlink("/proc/self/exe")));
}

Json plan_json(const StudySource& source, const NamedPoints& points, int64_t tasks) {
  Json plan{{"format_version", kStudyFormatVersion},
            {"file", source.file},
            {"text", source.text},
            {"flags", Json::array()},
            {"tasks", Json::array()}};
  for (const auto& [key, value] : source.flags) {
    plan["flags"].push_back({{"key", key}, {"value", print(json_value(value))}});
  }
  for (size_t i = 0; i < points.size(); ++i) {
    plan["tasks"][i % tasks].push_back({points[i].index, points[i].fingerprint});
  }
  return plan;
}

}  // namespace

void SlurmFiles::prepare(const StudySource& source, const NamedPoints& points,
                         int64_t tasks) const {
  if (exists(plan())) remove_all(folder_);
  prepare_folder(folder_);
  write_file(plan(), plain_text(plan_json(source, points, tasks)) + '\n');
  write_file(script(), task_script(folder_.parent_path()));
}

fs::path SlurmFiles::log(int64_t task) const { return folder_ / fmt::format("task-{}.log", task); }

TaskPlan read_task_plan(const fs::path& plan, int task) {
  const auto json = nlohmann::json::parse(read_file(plan, kMostPlanBytes), nullptr, false);
  const InputError damaged(
      {plan}, fmt::format("has no task {} of format version {}", task, kStudyFormatVersion),
      "run the sweep again");
  try {
    if (json.at("format_version") != kStudyFormatVersion) throw InputError(damaged);
    TaskPlan own{{json.at("file"), json.at("text")}};
    for (const auto& flag : json.at("flags")) {
      own.source.flags.emplace_back(flag.at("key"),
                                    Setting::parse(flag.at("value").get<std::string>(), "--set"));
    }
    for (const auto& point : json.at("tasks").at(task)) {
      if (!point.at(0).is_number_unsigned()) throw InputError(damaged);
      own.points.push_back({point.at(0), point.at(1)});
    }
    return own;
  } catch (const nlohmann::json::exception&) {
    throw InputError(damaged);
  }
}

Status run_slurm_task(const fs::path& study_folder, int task) {
  const SlurmFiles files(study_folder);
  TaskPlan plan = read_task_plan(files.plan(), task);
  const Study study = read_study(plan.source);
  Fingerprints fingerprints(study);
  for (const auto& [index, fingerprint] : plan.points) {
    if (index < study.space.size() && fingerprints.of(index) == fingerprint) continue;
    throw InputError({}, "wafersim, or a file that the study reads, is not as it was at submission",
                     "run the sweep again, with its files where every node can read them");
  }

  const PointStore store(study_folder);
  // Slurm starts a task afresh after its node has failed.
  std::erase_if(plan.points, [&](const auto& point) { return store.has_final(point.fingerprint); });
  const fs::path scratch = files.scratch() / std::to_string(task);
  remove_all(scratch);
  defer_interrupts();
  Workers{study, fingerprints, store, scratch}.run(plan.points, /*at_once=*/1);
  return interrupt_requested() ? Status::interrupted : Status::ok;
}

}  // namespace wafersim
