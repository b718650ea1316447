#include "session/result/json.h"

#include "session/validation/validation.h"

namespace wafersim {
namespace {

Json json_of(const Comparison& row) {
  Json json{{"table", row.origin.source},
            {"line", row.origin.line},
            {"group", row.group},
            {"key", row.key},
            {"measured", row.measured},
            {"simulated", row.failed() ? Json() : Json(row.simulated)},
            {"error", row.failed() ? Json() : Json(row.error())},
            {"status", kStatusNames[size_t(row.status)]}};
  if (row.failed()) {
    json["message"] = row.failure.message;
    json["fix"] = row.failure.fix;
  }
  return json;
}

Json json_of(const ErrorSummary& summary) {
  return {{"rows", summary.rows},
          {"failed", summary.failed},
          {"mean_abs_error", number_or_null(summary.mean_abs_error)},
          {"max_abs_error", number_or_null(summary.max_abs_error)}};
}

}  // namespace

std::string to_json(const Validation& validation) {
  Json json{{"format_version", kResultFormatVersion},
            {"rows", Json::array()},
            {"groups", Json::object()},
            {"summary", json_of(validation.summary())}};
  for (const Comparison& row : validation.rows) json["rows"].push_back(json_of(row));
  for (const auto& [name, summary] : validation.groups()) json["groups"][name] = json_of(summary);
  return print(json) + '\n';
}

}  // namespace wafersim
