#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/model.h"
#include "graph/policy.h"

namespace wafersim {

struct Precision {
  enum class Scaling : uint8_t { none, fixed, dynamic };

  Policy policy;
  std::map<std::string, Policy, std::less<>> layers;  ///< Those with a policy of their own.
  Scaling scaling = Scaling::none;
  double loss_scale = 1;  ///< If the scaling is fixed.
  /// Whether a PE sums its products in 16 bits. If not given, the execution decides.
  std::optional<bool> narrow_sums;

  const Policy& policy_of(std::string_view layer) const;
};

/// Reads a workload's `precision`, which may be null. `default_policy` is the chip's.
Precision read_precision(const Setting& setting, const Model& model,
                         std::string_view default_policy);

std::vector<std::string_view> policy_names();

}  // namespace wafersim
