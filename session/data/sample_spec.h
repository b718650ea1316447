#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "graph/mode.h"
#include "graph/model.h"
#include "session/data/dataset.h"

namespace wafersim {

/// The labels that a loss can take.
struct LabelSpec {
  enum class Kind : uint8_t { class_number, one_hot, binary, real };

  Kind kind = Kind::real;
  Shape shape;
  int64_t classes = 0;  ///< The length of the output's last axis.

  bool allows(double label) const;
  /// Throws the InputError for a label that is not allowed.
  [[noreturn]] void refuse(double label, const Origin& origin, std::string_view place = {}) const;
  /// Checks every label of a file that has rows but no lines.
  void check(const Dataset& dataset, const Origin& origin) const;
};

/// What a model needs of each row.
struct SampleSpec {
  Shape input;
  std::optional<LabelSpec> label;  ///< Prediction needs none.

  static SampleSpec of(const Model& model, Mode mode);

  /// Each refuses an array whose first axis is not rows of the right shape. Axes of one element do
  /// not count, and a flat row stands for any shape of its size.
  void check_inputs(const Shape& array, const Origin& origin, std::string_view name) const;
  void check_labels(const Shape& array, int64_t rows, const Origin& origin,
                    std::string_view name) const;
};

}  // namespace wafersim
