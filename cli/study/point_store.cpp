#include "cli/study/point_store.h"

#include <algorithm>

#include "base/files.h"

namespace wafersim {
namespace {

constexpr int64_t kMostOutcomeBytes = 1 << 20;
constexpr int kOutcomeDepth = 3;

}  // namespace

std::optional<PointOutcome> parse_outcome(std::string_view text) {
  try {
    const Json json =
        Json::parse(text, [](int depth, auto, auto&) { return depth <= kOutcomeDepth; });
    const auto* const status =
        std::ranges::find(kStatusNames, json.at("status").get<std::string>());
    if (json.at("format_version") != kStudyFormatVersion || status == kStatusNames.end() ||
        !json.at("figures").is_object()) {
      return std::nullopt;
    }
    return PointOutcome{Status(status - kStatusNames.begin()), json.at("reason"), json.at("final"),
                        json.at("figures")};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<PointOutcome> PointStore::find(const std::string& fingerprint) const {
  try {
    return parse_outcome(read_file(file_of(fingerprint), kMostOutcomeBytes));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool PointStore::has_final(const std::string& fingerprint) const {
  const std::optional<PointOutcome> outcome = find(fingerprint);
  return outcome && outcome->is_final;
}

void PointStore::put(const std::string& fingerprint, const PointOutcome& outcome) const {
  const Json json{{"format_version", kStudyFormatVersion},
                  {"status", kStatusNames[size_t(outcome.status)]},
                  {"reason", outcome.reason},
                  {"final", outcome.is_final},
                  {"figures", outcome.figures}};
  write_file(file_of(fingerprint), plain_text(json) + '\n');
}

}  // namespace wafersim
