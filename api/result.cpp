#include "session/result/result.h"

#include <wafersim/wafersim.h>

#include "cli/summary.h"

namespace wafersim::api {
namespace {

std::string errors_of(const wafersim::Result& failure) {
  std::string text;
  for (const Finding& finding : failure.findings) {
    if (finding.severity == Finding::Severity::error) text += text_of(finding);
  }
  return text;
}

}  // namespace

Result::Result(wafersim::Result found)
    : found_(std::make_shared<const wafersim::Result>(std::move(found))) {}

std::string_view Result::status() const { return kStatusNames[size_t(found_->status)]; }

std::optional<double> Result::number(const std::string& key) const {
  const ResultNumbers numbers = numbers_of(*found_);
  const auto number = numbers.find(key);
  return number == numbers.end() ? std::nullopt : std::optional(number->second);
}

std::string Result::json() const { return to_json(*found_); }

std::string Result::summary() const { return summary_of(*found_); }

Error::Error(const wafersim::Result& failure)
    : std::runtime_error(errors_of(failure)), result_(failure) {}

}  // namespace wafersim::api
