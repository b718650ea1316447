#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/chip.h"
#include "base/setting.h"

namespace wafersim {

/// How far the simulator is from the measured runs of one range.
struct ValidatedError {
  int64_t runs = 0;
  double mean = 0;
  double worst = 0;
};

/// Where a run stands among those that were measured on silicon.
struct Standing {
  std::vector<std::string> outside_because;
  std::optional<ValidatedError> error;  ///< If runs of its kind were measured on its chip.

  bool is_inside() const { return outside_because.empty(); }
};

/// What a run is like, by the keys that a range may have: each is a word or a number.
using Traits = std::map<std::string, std::variant<std::string, int64_t>>;

/// The `validated` section of a chip's file.
class ValidatedRanges {
 public:
  /// Takes the ranges of the file that `name_or_file` names, or else of a shipped chip, provided
  /// that it keeps the same time as `chip`. They are never inherited.
  static ValidatedRanges of(const Chip& chip, const Setting& name_or_file);

  /// `kind` is an execution or a type of kernel.
  Standing standing_of(const std::string& kind, const Traits& traits) const;

 private:
  struct Span {
    int64_t least = 0;
    int64_t most = 0;
  };
  struct Range {
    std::vector<std::pair<std::string, std::variant<std::string, Span>>> limits;
    ValidatedError error;
  };

  static Range read_range(const Setting& setting);

  std::map<std::string, Range> ranges_;
};

}  // namespace wafersim
