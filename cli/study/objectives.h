#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/setting.h"
#include "cli/study/finished_study.h"

namespace wafersim {

/// Reads `maximize` and `minimize`. Each names varied keys, or numbers that a result can have.
std::vector<Objective> read_objectives(Section objectives, std::span<const std::string> varied);

/// For a study that names none: speed against power, as its kind of workload measures them.
std::vector<Objective> usual_objectives(const PointsTable& table);

/// Marks the points that are `ok` and that no other beats in one objective and equals in the rest.
void mark_pareto_front(std::span<const Objective> objectives, PointsTable& table);

}  // namespace wafersim
