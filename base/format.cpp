#include "base/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace wafersim {

std::string name_of(Format format) {
  const auto standard =
      std::ranges::find(kStandardFormats, format.encoding(), &StandardFormat::format);
  if (standard != kStandardFormats.end()) return std::string(standard->name);
  return fmt::format("e{}m{}b{}{}", format.exponent_bits, format.fraction_bits, format.bias,
                     format.has_infinity ? "" : "fn");
}

}  // namespace wafersim
