#include "cli/study/finished_study.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "cli/study/choice.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

constexpr int64_t kMostStudyFileBytes = 256 << 20;

/// Its varied keys and its objectives.
Json point_in_brief(const FinishedStudy& study, const PointsTable::Row& row) {
  const PointsTable& table = study.points;
  Json point = Json::object();
  for (const std::string& key : table.varied) point[key] = table.value(row, key);
  for (const Objective& objective : study.objectives) {
    point[objective.key] = table.value(row, objective.key);
  }
  if (study.choice) point[study.choice->key] = table.value(row, study.choice->key);
  return point;
}

Json front_of(const FinishedStudy& study) {
  Json front = Json::array();
  for (const PointsTable::Row& row : study.points.rows) {
    if (row.pareto) front.push_back(point_in_brief(study, row));
  }
  return front;
}

Json choice_of(const FinishedStudy& study) {
  const auto& [key, largest, within] = study.choice.value();
  Json json{{"key", key}, {"largest", largest}, {"within", within}};
  if (const auto chosen = chosen_in(study)) {
    json["point"] = point_in_brief(study, *chosen->point);
    json["best"] = point_in_brief(study, *chosen->best);
    json["at_edge"] = chosen->is_at_edge;
  }
  return json;
}

/// Throws a JSON exception at whatever is missing or of another type.
FinishedStudy study_in(const nlohmann::json& json) {
  FinishedStudy study{json.at("study"), json.at("description"), json.at("workload"),
                      json.at("hold"), json.at("sampled")};
  for (const auto& objective : json.at("objectives")) {
    study.objectives.push_back({objective.at("key"), objective.at("maximize")});
  }
  for (const auto& influence : json.at("influences")) {
    study.influences.push_back(
        {influence.at("objective"), influence.at("key"), influence.at("share")});
  }
  if (const auto choice = json.find("choice"); choice != json.end()) {
    study.choice = {choice->at("key"), choice->at("largest"), choice->at("within")};
  }
  return study;
}

}  // namespace

Json summary_json(const FinishedStudy& study) {
  Json json{{"format_version", kStudyFormatVersion},
            {"study", study.name},
            {"description", study.description},
            {"workload", study.workload},
            {"hold", study.hold},
            {"sampled", study.sampled},
            {"varied", study.points.varied},
            {"points", study.points.rows.size()},
            {"by_status", Json::object()},
            {"objectives", Json::array()},
            {"influences", Json::array()},
            {"front", front_of(study)}};
  for (const PointsTable::Row& row : study.points.rows) {
    const std::string status(kStatusNames[size_t(row.status)]);
    json["by_status"][status] = json["by_status"].value(status, 0) + 1;
  }
  for (const auto& [key, maximize] : study.objectives) {
    json["objectives"].push_back({{"key", key}, {"maximize", maximize}});
  }
  for (const auto& [objective, key, share] : study.influences) {
    json["influences"].push_back({{"objective", objective}, {"key", key}, {"share", share}});
  }
  if (study.choice) json["choice"] = choice_of(study);
  return json;
}

void write_finished_study(const FinishedStudy& study, const std::filesystem::path& folder) {
  write_file(folder / kStudyFile, print(summary_json(study)) + '\n');
  write_file(folder / kPointsFile, to_csv(study.points));
}

FinishedStudy read_finished_study(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kStudyFile;
  const auto json = nlohmann::json::parse(read_file(file, kMostStudyFileBytes), nullptr, false);
  if (json.contains("format_version")) require_known_json(file, json, kStudyFormatVersion);
  try {
    FinishedStudy study = study_in(json);
    // With a negative shortfall, not even the best point could be chosen.
    const bool can_choose = !study.choice || study.choice->within >= 0;
    if (json.contains("format_version") && !study.objectives.empty() && can_choose) {
      study.points = read_points_table(folder / kPointsFile);
      return study;
    }
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): refused below.
  }
  throw InputError({file}, "is damaged", "run `wafersim sweep` again, which writes it anew");
}

}  // namespace wafersim
