#include "cli/report/page_data.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "session/comparison/stored_result.h"
#include "session/result/json.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

constexpr int kDeepestReportedJson = 16;

bool is_deeper_than(const PageData& json, int levels) {
  if (!json.is_structured()) return false;
  return levels == 0 || std::ranges::any_of(json, [&](const PageData& item) {
           return is_deeper_than(item, levels - 1);
         });
}

}  // namespace

PageData read_stored_json(const std::filesystem::path& file, int version, const char* key) {
  PageData json =
      PageData::parse(read_file(file, kMostResultBytes), nullptr, /*allow_exceptions=*/false);
  if (json.contains("format_version")) require_known_json(file, json, version);
  constexpr char kFix[] = "run the command that wrote it again";
  if (!json.contains(key) || !json.contains("format_version")) {
    throw InputError({file}, "is cut off or damaged", kFix);
  }
  if (is_deeper_than(json, kDeepestReportedJson)) {
    throw InputError(
        {file}, fmt::format("is damaged: it is nested more than {} deep", kDeepestReportedJson),
        kFix);
  }
  return json;
}

PageData read_validation_page(const std::filesystem::path& file) {
  return {{"kind", "validation"},
          {"validation", read_stored_json(file, kResultFormatVersion, "rows")}};
}

double shortened(double number) {
  return parse_decimal(fmt::format("{:.6g}", number)).value_or(number);
}

}  // namespace wafersim
