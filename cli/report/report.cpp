#include "cli/report/report.h"

#include <algorithm>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "cli/report/page.h"
#include "cli/report/page_data.h"
#include "cli/study/finished_study.h"
#include "session/commands.h"
#include "session/plots/plots.h"
#include "session/result/json.h"
#include "session/storage/model_dir.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

struct Subject {
  fs::path file;
  PageData (*read)(const fs::path& file);
};

Subject newest_subject(const fs::path& folder) {
  std::vector<Subject> subjects{{ModelDir(folder).result_json(), read_run_page},
                                {folder / kStudyFile, read_study_page},
                                {folder / kValidationFile, read_validation_page}};
  std::error_code ignored;
  std::erase_if(subjects, [&](const Subject& one) { return !exists(one.file, ignored); });
  if (subjects.empty()) {
    throw InputError({folder},
                     is_directory(folder, ignored)
                         ? "holds no result.json, study.json or validation.json"
                         : "is not a folder",
                     "name the folder of a run, a sweep or a validation, as --out did");
  }
  return std::ranges::max(subjects, {},
                          [](const Subject& one) { return last_write_time(one.file); });
}

void store_with_report(Result& result, const ModelDir& folder) {
  if (result.plots) {
    write_file(folder.plots_json(), to_json(*result.plots));
    result.files.plots = folder.plots_json();
  }
  result.files.report = folder.report_html();
  write_file(folder.result_json(), to_json(result));
  write_file(folder.report_html(), page_with(read_run_page(folder.result_json())));
}

}  // namespace

fs::path write_report(const fs::path& folder) {
  const auto [file, read] = newest_subject(folder);
  const fs::path page = ModelDir(folder).report_html();
  const std::string text = page_with(read(file));
  prepare_place_for(page);
  write_file(page, text);
  return page;
}

std::string report_command(const fs::path& folder, bool json) {
  const std::string page = write_report(folder);
  const Json answer{{"format_version", kResultFormatVersion},
                    {"status", kStatusNames[size_t(Status::ok)]},
                    {"findings", Json::array()},
                    {"files", {{"report", page}}}};
  return (json ? print(answer) : page) + '\n';
}

void add_report(Result& result) {
  if (!result.files.result) return;
  const ModelDir folder(result.files.result->parent_path());
  Result outcome;
  attempt(outcome, [&] { store_with_report(result, folder); });
  if (outcome.status == Status::ok) return;

  // A page that is left from an earlier run would be taken for this one's.
  std::error_code ignored;
  if (is_regular_file(folder.report_html(), ignored)) remove(folder.report_html(), ignored);
  result.files.report.reset();
  result.warn("no-report", outcome.findings.back().message,
              "put that right, and run `wafersim report` on the folder");
  attempt(outcome, [&] { write_file(folder.result_json(), to_json(result)); });
}

}  // namespace wafersim
