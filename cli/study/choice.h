#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/setting.h"
#include "cli/study/finished_study.h"

namespace wafersim {

/// Reads a study's `choose`.
Choice read_choice(const Setting& setting, std::span<const std::string> varied);

/// The answer to a study's choice. It rests on the points that ran, and assumes no trend between
/// them: a mapping may well get slower with more SRAM.
struct Chosen {
  const PointsTable::Row* point = nullptr;
  const PointsTable::Row* best = nullptr;
  bool is_at_edge = false;  ///< No point lies beyond it, so one that did might do too.
};

/// Nothing if the study asks for none, or no point that is `ok` has both numbers.
std::optional<Chosen> chosen_in(const FinishedStudy& study);

}  // namespace wafersim
