#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "graph/mode.h"
#include "graph/model/model.h"
#include "session/data/dataset.h"

namespace wafersim {

/// The labels that a loss can take.
struct LabelSpec {
  enum class Kind : uint8_t { class_number, one_hot, binary, real };

  Kind kind = Kind::real;
  Shape shape;
  int64_t classes = 0;  ///< The length of the output's last axis.
  bool may_skip = false;

  bool allows(double label) const;
  /// Throws the InputError for a label that is not allowed.
  [[noreturn]] void refuse(double label, const Origin& origin, std::string_view place = {}) const;
  /// Checks every label of a file that has rows but no lines.
  void check(const Field& field, int64_t rows, const Origin& origin) const;
  /// Refuses an array that is not this many rows of the right shape.
  void check_shape(const Shape& array, int64_t rows, const Origin& origin,
                   std::string_view name) const;
};

/// The values that one of a model's inputs can take.
struct InputSpec : ModelInput {
  bool allows(double value) const;
  /// Throws the InputError for a value that is not allowed.
  [[noreturn]] void refuse(double value, const Origin& origin, std::string_view place = {}) const;
  /// Checks every value of a file that has rows but no lines.
  void check(const Field& field, int64_t rows, const Origin& origin) const;
  /// Refuses an array whose first axis is not rows of the right shape. Axes of one element do not
  /// count, and a flat row stands for any shape of its size.
  void check_shape(const Shape& array, const Origin& origin, std::string_view array_name) const;
};

/// What a model needs of each row.
struct SampleSpec {
  std::vector<InputSpec> inputs;
  std::vector<LabelSpec> labels;  ///< For each output with a loss. Prediction needs none.

  static SampleSpec of(const Model& model, Mode mode);
};

}  // namespace wafersim
