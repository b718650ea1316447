#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/setting.h"
#include "cli/study/finished_study.h"

namespace wafersim {

/// A varied key, or one of the numbers that a result can have.
std::string read_number_key(const Setting& setting, std::span<const std::string> varied);

/// Reads `maximize` and `minimize`. Each names such keys.
std::vector<Objective> read_objectives(Section objectives, std::span<const std::string> varied);

/// For a study that names none: speed against power, as its kind of workload measures them.
std::vector<Objective> usual_objectives(const PointsTable& table);

/// Marks the points that are `ok` and that no other beats in one objective and equals in the rest.
void mark_pareto_front(std::span<const Objective> objectives, PointsTable& table);

}  // namespace wafersim
