#include "cli/study/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "cli/interrupt.h"
#include "cli/progress_bar.h"
#include "cli/report/report.h"
#include "cli/study/collect.h"
#include "cli/study/key_check.h"
#include "cli/study/slurm/array.h"
#include "cli/study/slurm/task.h"
#include "cli/study/study_folder.h"
#include "cli/study/study_summary.h"
#include "cli/words.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// `--out` sets this key, which for a study is no workload's.
constexpr char kOutKey[] = "run.model_dir";

Study open_study(const Arguments& arguments) {
  Assignments flags = arguments.settings;
  std::erase_if(flags, [](const auto& flag) { return flag.first == kOutKey; });
  Study study = read_study(StudySource::open(arguments.sweep.study, std::move(flags)));
  check_keys(study);
  return study;
}

fs::path folder_for(const Study& study, const Arguments& arguments) {
  fs::path folder = "out" / study.source.file.stem();
  for (const auto& [key, value] : arguments.settings) {
    if (key == kOutKey) folder = value.path();
  }
  std::error_code absent;
  if (equivalent(study.source.file, folder / kStudyFile, absent)) {
    throw InputError({study.source.file}, "the study's summary would replace this file",
                     "rename it, or choose another folder with --out");
  }
  return folder;
}

/// Two points of a study may come to the same workload, which then runs once.
NamedPoints missing_among(const NamedPoints& points, const PointStore& store) {
  std::set<std::string_view> seen;
  NamedPoints missing;
  for (const NamedPoint& point : points) {
    if (!seen.insert(point.fingerprint).second || store.has_final(point.fingerprint)) continue;
    missing.push_back(point);
  }
  return missing;
}

void run_missing(Workers workers, const NamedPoints& missing, const Arguments& arguments,
                 const StudyFolder& folder) {
  const auto total = int64_t(workers.study.space.size());
  ProgressBar bar;
  const auto show = [&](int64_t left) { bar.show({"sweep", total - left, total}); };
  if (arguments.sweep.slurm) {
    return run_on_slurm(workers.study.source, missing, folder.path(), arguments.sweep, show);
  }
  int64_t left = std::ssize(missing);
  show(left);
  workers.after_each = [&] { show(--left); };
  workers.run(missing, arguments.sweep.jobs.value_or(arguments.threads));
}

Status tell_of_interruption(const NamedPoints& points, const PointStore& store, bool json) {
  const auto left = std::ssize(missing_among(points, store));
  std::cerr << fmt::format("interrupted with {} to go: the same command goes on from here\n",
                           counted(left, "point"));
  if (json) {
    std::cout << print({{"format_version", kStudyFormatVersion},
                        {"status", kStatusNames[size_t(Status::interrupted)]},
                        {"points", points.size()},
                        {"missing", left}})
              << '\n';
  }
  return Status::interrupted;
}

/// Only the results can show this, as when a study that is timing only asks for the loss.
void require_objectives(const Study& study, const PointsTable& table) {
  if (table.count(Status::ok) == 0) return;
  for (const Objective& objective : study.outline.objectives) {
    const auto has_it = [&](const auto& row) {
      return table.value(row, objective.key).is_number();
    };
    if (std::ranges::any_of(table.rows, has_it)) continue;
    throw InputError({study.source.file},
                     "no point has a number for the objective " + objective.key,
                     "name a column of points.csv that has numbers; no point needs to run again");
  }
}

Status status_of_all(const PointsTable& table) {
  if (table.count(Status::bad_input) == std::ssize(table.rows)) return Status::bad_input;
  return table.count(Status::interrupted) > 0 ? Status::rejected : Status::ok;
}

/// Gives the files by their kinds. If one cannot be written it says so, and gives none.
Json store_study(const FinishedStudy& study, const fs::path& folder) {
  try {
    write_finished_study(study, folder);
    return {{"points", folder / kPointsFile}, {"report", write_report(folder)}};
  } catch (const InputError& failure) {
    std::cerr << fmt::format("error: {}, and run it again, which repeats no point\n",
                             failure.what());
    return Json::object();
  }
}

Status tell_of_study(const FinishedStudy& study, int64_t reused, const Json& files, bool json) {
  const Status status = files.empty() ? Status::bad_input : status_of_all(study.points);
  if (json) {
    Json answer = summary_json(study);
    answer.update({{"status", kStatusNames[size_t(status)]}, {"reused", reused}, {"files", files}});
    std::cout << print(answer) << '\n';
  } else {
    std::cout << summary_of(study, reused) << '\n';
    for (const Json& file : files) std::cout << "wrote " << plain_text(file) << '\n';
  }
  if (status == Status::rejected)
    std::cerr << "some points were stopped: the same command runs just those\n";
  return status;
}

}  // namespace

Status sweep_study(const Arguments& arguments, bool json) {
  const SweepOptions& options = arguments.sweep;
  if (options.task) return run_slurm_task(options.study, *options.task);
  if (!options.slurm && !options.sbatch.empty()) {
    throw InputError({}, options.sbatch.front() + " is an option for Slurm", "add --slurm");
  }
  const Study study = open_study(arguments);
  const StudyFolder folder(folder_for(study, arguments));
  const PointStore store(folder.path());
  Fingerprints fingerprints(study);
  NamedPoints points(study.space.size());
  for (size_t i = 0; i < points.size(); ++i) points[i] = {i, fingerprints.of(i)};
  const NamedPoints missing = missing_among(points, store);
  const int64_t reused = std::ssize(points) - std::ssize(missing);

  defer_interrupts();
  run_missing({study, fingerprints, store, folder.scratch()}, missing, arguments, folder);
  if (interrupt_requested()) return tell_of_interruption(points, store, json);
  exit_on_interrupt();

  const FinishedStudy finished = collect(study, points, store);
  const Json files = store_study(finished, folder.path());
  require_objectives(study, finished.points);
  return tell_of_study(finished, reused, files, json);
}

}  // namespace wafersim
