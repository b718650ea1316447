#include "session/storage/storing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/files.h"

namespace wafersim {
namespace {

std::optional<std::filesystem::path> rescue(const std::filesystem::path& name,
                                            std::string_view bytes) {
  std::error_code failure;
  std::string folder = std::filesystem::temp_directory_path(failure) / "wafersim-rescued-XXXXXX";
  if (failure || ::mkdtemp(folder.data()) == nullptr) return std::nullopt;
  try {
    write_file(folder / name, bytes);
    return folder / name;
  } catch (const InputError&) {
    std::filesystem::remove(folder, failure);
    return std::nullopt;
  }
}

}  // namespace

void prepare_places_of_traces(const RunSettings& run) {
  if (run.trace) prepare_place_for(*run.trace);
  if (run.vcd) prepare_place_for(run.vcd->file);
}

void note_not_stored(const InputError& failure, Result& result) {
  result.findings.push_back(
      {.rule = std::string(kNotStoredRule), .message = failure.problem(), .fix = failure.fix()});
}

bool try_to_store(Result& result, const std::function<void()>& write) {
  try {
    write();
    return true;
  } catch (const InputError& failure) {
    note_not_stored(failure, result);
    return false;
  }
}

void store_file(Result& result, const std::filesystem::path& file, std::string_view bytes,
                std::optional<std::filesystem::path> Result::Files::* named) {
  if (try_to_store(result, [&] { write_file(file, bytes); })) result.files.*named = file;
}

bool lacks_files(const Result& result) {
  return std::ranges::count(result.findings, kNotStoredRule, &Finding::rule) > 0;
}

void fail_if_files_lack(Result& result) {
  const bool seems_stored = result.status == Status::ok || result.status == Status::interrupted;
  if (seems_stored && lacks_files(result)) result.status = Status::bad_input;
}

void store_result(Result& result, const ModelDir& folder) {
  const bool is_stored = try_to_store(result, [&] {
    if (!result.files.results) {
      if (const auto earlier = folder.set_aside_results()) result.files.earlier_run = earlier;
    }
    fail_if_files_lack(result);
    result.files.result = folder.result_json();
    write_file(folder.result_json(), to_json(result));
  });
  if (!is_stored) result.files.result.reset();
  fail_if_files_lack(result);
}

void write_or_rescue(const std::filesystem::path& file, std::string_view bytes) {
  try {
    write_file(file, bytes);
  } catch (const InputError& failure) {
    const auto copy = rescue(file.filename(), bytes);
    if (!copy) throw;
    throw Rescued({}, failure.problem(),
                  fmt::format("{}, and move {} there, which holds what it would have",
                              failure.fix(), copy->string()));
  }
}

}  // namespace wafersim
