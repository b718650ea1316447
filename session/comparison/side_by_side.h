#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "session/comparison/difference.h"
#include "session/comparison/loss_gap.h"
#include "session/comparison/side.h"
#include "session/comparison/tensor_sets.h"

namespace wafersim {

struct CompareOptions {
  Tolerance tolerance;
  std::vector<std::string> loss_names;  ///< For logs that have several curves.
  int64_t step_offset = 0;              ///< Added to the steps of NEW.
  std::optional<LastPlace> unit;        ///< In place of that of each tensor's stored type.
};

/// What `wafersim compare` finds, in the parts that both sides have. docs/compare.md explains it.
struct SideBySide {
  ComparedSide base;
  ComparedSide next;
  Tolerance tolerance;
  std::optional<LossGap> losses;
  std::optional<TensorGaps> tensors;
  /// Of two results or studies, which then alone decide. Otherwise of the losses and tensors.
  std::vector<KeyDifference> differences;
  std::vector<std::string> notes;  ///< What was left out, or may be misread.

  bool has_results() const { return base.result && next.result; }
  bool has_studies() const { return base.study && next.study; }
  Status status() const;
};

/// Two sides that have no value in common are an InputError.
SideBySide compare_paths(const std::filesystem::path& base, const std::filesystem::path& next,
                         const CompareOptions& options);

/// One JSON object, and a newline.
std::string to_json(const SideBySide& both);

}  // namespace wafersim
