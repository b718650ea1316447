#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/numerics_spec.h"
#include "base/setting.h"
#include "graph/model/model.h"
#include "graph/policy.h"

namespace wafersim {

/// What a matrix unit does to a product whose operands are in another format than its own.
struct MatrixRounding {
  Format format;
  bool rounds_results = false;  ///< As well as the operands.
};

/// The arithmetic of a workload on its chip. As constructed, it is IEEE's float32 throughout.
struct Precision {
  enum class Scaling : uint8_t { none, fixed, dynamic };

  Policy policy;
  std::map<std::string, Policy, std::less<>> layers;  ///< Those with a policy of their own.
  Scaling scaling = Scaling::none;
  double loss_scale = 1;         ///< If the scaling is fixed.
  LossScalingSpec loss_scaling;  ///< If it is dynamic.
  /// Whether a PE sums its products in 16 bits. If not given, the execution decides.
  std::optional<bool> narrow_sums;
  Format accumulator = kFloat32;  ///< If it is another, that of the sums within and between PEs.
  bool stochastic_rounding = false;
  std::optional<MatrixRounding> matrix;
  std::optional<PrecisionMode> mode;  ///< The policies and `matrix` already follow it.
  bool status_flag = false;           ///< Any overflow or NaN so far skips a scaled step.

  const Policy& policy_of(std::string_view layer) const;
};

/// Reads a workload's `precision`, which may be null.
Precision read_precision(const Setting& setting, const Model& model, const NumericsSpec& chip);

}  // namespace wafersim
