#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "session/comparison/points_table.h"

namespace wafersim {

inline constexpr char kStudyFile[] = "study.json";

struct Objective {
  std::string key;  ///< A result's key, or a varied one.
  bool maximize = false;
};

/// Asks for the least or the most of a key among the points that are nearly as good as the best in
/// the first objective.
struct Choice {
  std::string key;
  bool largest = false;
  double within = 0;  ///< A share of the best.
};

/// How much one varied key matters to one objective, over the points that are `ok`.
struct Influence {
  std::string objective;
  std::string key;
  double share = 0;  ///< Of the objective's variance, which this key explains alone: 0 to 1.
};

/// What a sweep leaves in its folder, as study.json and points.csv.
struct FinishedStudy {
  std::string name;
  std::string description;
  std::string workload;  ///< As the study names it.
  std::string hold;      ///< Empty, or `area.mm2`.
  bool sampled = false;  ///< Whether the points are a random sample of the combinations.
  std::vector<Objective> objectives;  ///< At least one.
  std::vector<Influence> influences;  ///< Objective by objective, the strongest key first.
  PointsTable points;
  std::optional<Choice> choice;
};

/// All but the points, of which it has the counts and the front.
Json summary_json(const FinishedStudy& study);

void write_finished_study(const FinishedStudy& study, const std::filesystem::path& folder);

/// A missing or damaged file is an InputError.
FinishedStudy read_finished_study(const std::filesystem::path& folder);

}  // namespace wafersim
