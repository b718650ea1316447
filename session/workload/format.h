#pragma once

namespace wafersim {

/// A workload may give it as `format_version`, and those that wafersim writes do.
inline constexpr int kWorkloadFormatVersion = 1;

}  // namespace wafersim
