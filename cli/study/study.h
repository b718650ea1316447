#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "cli/study/finished_study.h"
#include "cli/study/space.h"
#include "session/workload/document.h"

namespace wafersim {

inline constexpr char kWidthKey[] = "arch.fabric.width";
inline constexpr char kHeightKey[] = "arch.fabric.height";

/// All that another process needs to read the same study, even after its file is edited.
struct StudySource {
  std::filesystem::path file;
  std::string text;
  Assignments flags;  ///< These win over the study's `set`.

  /// The shipped study of this name, or else the file.
  static StudySource open(const std::string& name_or_file, Assignments flags);
};

/// A study whose own keys have been checked. Those that it gives its workload have not.
struct Study {
  StudySource source;
  FinishedStudy outline;  ///< It has no points, and no objectives unless the study names some.
  Space space;
  Assignments fixed;
  std::map<std::string, WorkloadDocument> workloads;  ///< By name, since that too may be varied.
  std::optional<double> held_mm2;

  /// The workload of a point, before `hold` changes its fabric.
  WorkloadDocument document(const Assignments& point) const;
};

Study read_study(const StudySource& source);

}  // namespace wafersim
