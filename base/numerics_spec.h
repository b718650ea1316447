#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"

namespace wafersim {

/// How a dynamic loss scale moves. Steps and overflows are counted since it last did.
struct LossScalingSpec {
  double initial = 0;  ///< 0 to start at the maximum.
  double minimum = 0;
  double maximum = 0;
  int64_t steps_per_increase = 0;
  double overflow_tolerance = 0;  ///< The share of steps that may overflow before it shrinks.
  int64_t overflows_per_decrease = 1;
  bool overflow_restarts_steps = false;  ///< It grows only after so many good steps in a row.
  double increase_factor = 2;
  double decrease_factor = 0.5;
};

/// One of a chip's ways to move the scale.
struct LossScalingRule {
  std::string name;
  LossScalingSpec spec;
  std::map<std::string, double> maximum_by_format;  ///< For policies that compute in that one.
};

struct NamedFormat {
  std::string name;
  Format format;
};

/// What a compiler makes of float32 operations, on a chip whose matrix unit has none.
enum class PrecisionMode : uint8_t {
  allow_fp32_to_fp16,
  force_fp16,
  must_keep_origin_dtype,
  allow_mix_precision,
  force_fp32,
  cube_fp16in_fp32out,
  allow_mix_precision_fp16,
  allow_mix_precision_bf16,
  allow_fp32_to_bf16,
};

inline constexpr std::array<std::string_view, 9> kPrecisionModeNames{"allow_fp32_to_fp16",
                                                                     "force_fp16",
                                                                     "must_keep_origin_dtype",
                                                                     "allow_mix_precision",
                                                                     "force_fp32",
                                                                     "cube_fp16in_fp32out",
                                                                     "allow_mix_precision_fp16",
                                                                     "allow_mix_precision_bf16",
                                                                     "allow_fp32_to_bf16"};

/// The prefix of a policy that keeps float32 weights.
inline constexpr std::string_view kMixedPrefix = "mixed_";

/// A chip's arithmetic: the keys under `numerics`.
struct NumericsSpec {
  std::string policy;                ///< The precision policy of a workload that names none.
  std::vector<NamedFormat> formats;  ///< Those that the chip has. float32 is the first.
  /// To which the operands of a matrix product are rounded, whatever the policy.
  std::optional<Format> matrix_format;
  std::optional<PrecisionMode> precision_mode;  ///< The default, if the chip has such modes.
  bool only_float32_sums = false;
  bool status_flag = false;  ///< Any overflow or NaN raises a flag, which loss scaling reads.
  std::vector<LossScalingRule> loss_scaling;  ///< The first is the default. There may be none.

  /// The chip's formats, then the standard ones whose names it does not use.
  std::vector<NamedFormat> usable_formats() const;
  /// A usable format, which must exist.
  Format format_named(std::string_view name) const;
  bool has(Format format) const;
  /// The chip's name for it, if it has one.
  std::string name_of(Format format) const;
};

}  // namespace wafersim
