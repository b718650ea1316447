#include "session/diagnosis/diagnose.h"

#include <optional>
#include <utility>

#include "base/files.h"
#include "session/commands.h"
#include "session/diagnosis/cure_search.h"
#include "session/diagnosis/examined_run.h"
#include "session/diagnosis/wording.h"
#include "session/result/json.h"
#include "session/storage/model_dir.h"
#include "session/storage/storing.h"
#include "session/storage/temporary_folder.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostResultBytes = int64_t{1} << 30;

/// Whether a folder has files that are not those of a diagnosis, or of a run that never started.
bool holds_a_run(const fs::path& path) {
  const ModelDir folder(path);
  if (!folder.checkpoints().empty()) return true;
  if (!fs::exists(folder.result_json())) return fs::exists(folder.results_h5());
  // Not a Json, which copies a map's values as it grows, and so recurses however deep they are.
  const auto stored =
      nlohmann::json::parse(read_file(folder.result_json(), kMostResultBytes), nullptr,
                            /*allow_exceptions=*/false);
  if (stored.contains("diagnosis")) return false;
  return !stored.is_object() || stored.contains("performance") || fs::exists(folder.results_h5());
}

const Workload& with_values(const AnyWorkload& any) {
  const auto* workload = std::get_if<Workload>(&any);
  if (workload == nullptr) {
    throw InputError({}, "only a model can be diagnosed",
                     "use `wafersim run` for a kernel or traffic");
  }
  if (workload->run.timing_only) {
    throw InputError({}, "a run that is only timed has no values to diagnose",
                     "pass --set run.timing_only=false");
  }
  return *workload;
}

/// The chip's rules forbid most of the precisions that are worth a diagnosis.
void show_way_past_rules(Result& result) {
  for (Finding& finding : result.findings) {
    if (finding.severity != Finding::Severity::error) continue;
    finding.fix += "; or, to diagnose the run as it is, add --set run.on_rule_error=continue";
  }
}

/// Leaves the result's `files.results` in `scratch`.
Result diagnose(Workload workload, const RunOptions& options, const fs::path& place,
                const fs::path& scratch) {
  if (workload.run.compile_dir == workload.run.model_dir) workload.run.compile_dir = place;
  Examiner examiner({options.threads, /*tries_formats=*/true});
  Result result = run_examined(workload, options, examiner, scratch);
  result.files = {.program = result.files.program,
                  .results = result.files.results,
                  .trace = result.files.trace};
  if (result.status == Status::rejected) show_way_past_rules(result);
  if (!result.diagnosis) return result;

  if (const Fault* fault = result.diagnosis->first_fault()) {
    result.diagnosis->cures = search_for_cure(workload, *fault, examiner, options);
  }
  report_faults(result);
  if (options.interrupted()) result.status = Status::interrupted;
  return result;
}

void copy_results(Result& result, const ModelDir& folder) {
  if (const auto results = std::exchange(result.files.results, std::nullopt)) {
    store_file(result, folder.results_h5(), read_file(*results, int64_t(fs::file_size(*results))),
               &Result::Files::results);
  }
}

}  // namespace

Result diagnose_workload(const AnyWorkload& any, const RunOptions& options) {
  Result result;
  std::optional<TemporaryFolder> scratch;
  std::optional<ModelDir> folder;
  attempt(result, [&] {
    const Workload& workload = with_values(any);
    fs::path place = workload.run.model_dir;
    if (holds_a_run(place)) place /= "diagnosis";
    folder.emplace(place).claim();
    result = diagnose(workload, options, place, scratch.emplace().path());
    result.host = {};  // The whole attempt is about to be added.
  });
  if (result.subject && (result.diagnosis || result.status != Status::bad_input)) {
    attempt(result, [&] { copy_results(result, *folder); });
    conclude(result, *folder, options);
  }
  return result;
}

}  // namespace wafersim
