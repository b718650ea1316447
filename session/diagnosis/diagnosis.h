#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "session/diagnosis/measures.h"
#include "sim/values/step_counts.h"

// What `diagnose` adds to a result, as plain data. docs/diagnose.md says what each figure means.

namespace wafersim {

/// One element of an op, with the values that went in and came out.
struct Witness {
  std::string op;                ///< A function's name, `product`, `sum`, or what was rounded.
  std::vector<double> operands;  ///< Of a sum: the largest magnitude in each input.
  double exact = 0;              ///< The op's result on those operands in float32.
  double result = 0;
  std::string text;  ///< The same in words.
};

/// An op that lost something which its operands still had.
struct Fault {
  enum class Rule : uint8_t {
    overflow,
    invalid,
    underflow,
    gradient_underflow,
    constant_flushed,
    constant_overflow,
    update_stalled,
    sum_stalled,
    silent_saturation,
  };
  enum class Phase : uint8_t { forward, backward, update };

  Rule rule = Rule::overflow;
  int64_t step = 0;
  int layer = 0;
  Phase phase = Phase::forward;
  Format format;
  Witness witness;
  std::optional<Witness> consequence;  ///< The first op that it drove out of range.
  bool is_harmful = false;    ///< It reached the loss, the predictions, a gradient or a weight.
  bool leaves_range = false;  ///< It or its consequence is an overflow or a NaN.
  bool in_narrow_sum = false;
  bool is_finite_in_shadow = false;  ///< So narrow formats are to blame, even for an op in float32.
  /// A zero may be made in one layer and divided by in another. This is the one that is not
  /// `layer`.
  std::optional<int> far_layer;
  double shadow_largest = 0;  ///< Among all the op's results.
  double loss_scale = 1;
};

/// A layer's activations, gradients or weights over the examined steps.
struct Profile {
  Deviation error;      ///< As run, against the shadow.
  Deviation inherited;  ///< The layer in float32 on the inputs that it got, against the shadow.
  Deviation added;      ///< As run, against that.
  ExponentHistogram exponents;
  ExponentHistogram shadow_exponents;
  double largest_inside = 0;
  double shadow_largest_inside = 0;
  std::optional<double> headroom_bits;
};

/// One step of the model under one policy.
struct FormatTrial {
  std::string policy;
  NumericCounts counts;
  std::optional<double> loss;
  double output_error = 0;
  std::optional<double> update_error;
};

/// A dotted workload key and its value in YAML.
struct KeyValue {
  std::string key;
  std::string value;

  bool operator==(const KeyValue&) const = default;
};

/// Changes to a workload, and what became of a run with them.
struct Cure {
  std::vector<KeyValue> changes;
  bool worked = false;
  std::string outcome;
  std::optional<double> final_loss;
};

struct Diagnosis {
  std::vector<int64_t> steps_examined;
  std::vector<Fault> faults;  ///< The harmful ones come first.
  std::vector<PerQuantity<Profile>> layers;
  int64_t formats_step = 0;
  std::vector<FormatTrial> formats;
  std::vector<Cure> cures;  ///< In the order of trial, so only the last may have worked.

  /// Null if no fault did harm.
  const Fault* first_fault() const {
    return !faults.empty() && faults.front().is_harmful ? &faults.front() : nullptr;
  }
  const Cure* cure() const {
    return !cures.empty() && cures.back().worked ? &cures.back() : nullptr;
  }
};

}  // namespace wafersim
