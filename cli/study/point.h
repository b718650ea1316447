#pragma once

#include <filesystem>
#include <string>

#include "cli/study/study.h"
#include "session/result/json.h"
#include "session/result/result.h"

namespace wafersim {

/// What became of one point.
struct PointOutcome {
  Status status = Status::ok;
  std::string reason;
  /// False if the host may be to blame, as for a crash or a lack of memory. It is tried again.
  bool is_final = true;
  Json figures = Json::object();  ///< By dotted key, and with nothing that depends on the host.
};

/// Simulates a point in this process. The files of its run go into `scratch`.
PointOutcome simulate_point(const Study& study, size_t point, const std::filesystem::path& scratch);

/// Those of the figures that are numbers, in any kind of run.
std::vector<std::string> keys_of_numbers();

}  // namespace wafersim
