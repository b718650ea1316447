#pragma once

#include <span>
#include <string>

#include "base/numerics_spec.h"
#include "base/setting.h"

namespace wafersim {

/// Reads a chip's `numerics`.
NumericsSpec read_numerics(Section section);

/// Each of its parameters, as a line "numerics.key: value".
std::string describe(const NumericsSpec& numerics);

/// Reads the name of one of these formats.
NamedFormat read_format_name(const Setting& name, std::span<const NamedFormat> formats);

/// Reads `<format>` or `mixed_<format>`, and gives that format.
NamedFormat read_policy_name(const Setting& name, std::span<const NamedFormat> formats);

/// Changes the parameters of a rule that the section names. Those that it leaves give way, so that
/// the minimum, the first scale and the maximum stay in order.
void read_loss_scaling(Section& section, LossScalingSpec& spec);

}  // namespace wafersim
