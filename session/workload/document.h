#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/setting.h"
#include "graph/model/weight_source.h"

namespace wafersim {

/// Where a workload's model came from, if from a foreign file.
struct Provenance {
  std::filesystem::path file;
  std::string kind;
  std::vector<std::string> assumptions;  ///< What the file left open, and what was taken for it.
};

/// A value of `run.systems`.
inline constexpr std::string_view kFewestSystems = "fewest";

/// A chip as a flag or a list names it: `tpu-v4:64` also says how many there are.
struct CountedChip {
  Setting chip;
  std::optional<Setting> systems;

  static CountedChip of(const Setting& choice);
};

/// A workload as it was written, before any key is checked. A foreign file stands for a workload
/// that has nothing but `model.from`.
struct WorkloadDocument {
  Setting root;
  std::string default_name;
  /// A foreign file keeps its own precision and steps, as it does for `check` and `convert`.
  bool keeps_file_settings = false;
  /// What was set while `model.from` had not been translated, and so had no keys to change.
  std::vector<std::pair<std::string, Setting>> waiting;
  std::optional<Provenance> provenance;  ///< These two come with the translation.
  WeightSource imported_weights;

  /// Opens the shipped workload of this name, or else the file. `origin` is where it was named,
  /// and a path there is relative to `folder`.
  static WorkloadDocument open(const std::string& name_or_file,
                               const std::filesystem::path& folder = {}, const Origin& origin = {});

  /// The value of a dotted key that leads through maps, if it has one.
  std::optional<Setting> find(std::string_view key) const;

  /// Gives a dotted key a new value. A new source of data takes the place of the old one, and
  /// a chip with a count sets `run.systems` too.
  void set(std::string_view key, const Setting& value);
};

}  // namespace wafersim
