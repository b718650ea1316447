#include "cli/study/point.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <variant>

#include "base/area.h"
#include "session/commands.h"
#include "session/result/specimens.h"

namespace wafersim {
namespace {

/// They tell of the host, or have a place of their own in the table.
constexpr std::string_view kKeysLeftOut[] = {"format_version", "status",        "host",
                                             "files",          "imported.file", "mapping.reloaded"};

/// Lists, such as the layers, have no place in a row; the grid's two numbers have.
void add_figures(const Json& object, const std::string& prefix, Json& figures) {
  for (const auto& item : object.items()) {
    const std::string key = prefix + item.key();
    if (std::ranges::count(kKeysLeftOut, key) > 0) continue;
    if (item.value().is_object()) {
      add_figures(item.value(), key + '.', figures);
    } else if (!item.value().is_array() || key == "mapping.grid") {
      figures[key] = item.value();
    }
  }
}

/// Without the study's name and line, which would change with each edit and each working folder.
std::string without_place(const std::string& message, const Study& study) {
  const std::string& file = study.source.file;
  if (!message.starts_with(file + ':')) return message;
  return message.substr(message.find(": ", file.size()) + 2);
}

/// Gives the fabric the size at which the chip has this area, and notes that among the figures.
void hold_area(double mm2, WorkloadDocument& document, Json& figures) {
  const auto size =
      std::visit([&](const auto& workload) { return fabric_for_area(workload.chip, mm2); },
                 read_any_workload(document));
  if (!size) {
    throw InputError({}, fmt::format("not even one such tile has room in {:.4g} mm2", mm2),
                     "make the tile smaller");
  }
  for (const auto& [key, side] : {std::pair(kWidthKey, size->width), {kHeightKey, size->height}}) {
    document.set(key, Setting::parse(std::to_string(side), "hold"));
    figures[key] = side;
  }
}

AnyWorkload workload_of(const Study& study, size_t point, Json& figures) {
  WorkloadDocument document = study.document(study.space[point]);
  if (study.held_mm2) hold_area(*study.held_mm2, document, figures);
  return read_any_workload(document);
}

void keep_files_in(const std::filesystem::path& scratch, RunSettings& run) {
  run.model_dir = scratch;
  run.compile_dir.clear();
  run.trace.reset();
  run.vcd.reset();
}

}  // namespace

PointOutcome simulate_point(const Study& study, size_t point,
                            const std::filesystem::path& scratch) {
  PointOutcome outcome;
  Result result;
  bool is_unreadable = false;
  attempt(result, [&] {
    try {
      AnyWorkload workload = workload_of(study, point, outcome.figures);
      std::visit([&](auto& kind) { keep_files_in(scratch, kind.run); }, workload);
      result = run_workload(workload, {.advice = false, .checkpoints = false});
    } catch (const InputError&) {
      is_unreadable = true;
      throw;
    }
  });

  outcome.status = result.status;
  // To a run, a full disk and a lack of memory are bad input too.
  outcome.is_final = is_unreadable || (result.status != Status::bad_input &&
                                       result.status != Status::internal_error);
  for (const Finding& finding : result.findings) {
    if (result.status == Status::ok || finding.severity != Finding::Severity::error) continue;
    outcome.reason = without_place(finding.message, study);
  }
  std::ranges::replace(outcome.reason, '\n', ' ');
  add_figures(Json::parse(to_json(result)), "", outcome.figures);
  return outcome;
}

std::vector<std::string> keys_of_numbers() {
  Json figures;
  for (const Result& result : specimen_results()) {
    add_figures(Json::parse(to_json(result)), "", figures);
  }
  std::vector<std::string> keys;
  for (const auto& figure : figures.items()) {
    if (figure.value().is_number()) keys.push_back(figure.key());
  }
  return keys;
}

}  // namespace wafersim
