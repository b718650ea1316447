#pragma once

#include <span>
#include <string_view>

namespace wafersim {

/// Hands any bytes to one reader. It may throw an InputError, and nothing else.
struct FuzzTarget {
  std::string_view name;
  void (*read)(std::string_view bytes);
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace wafersim
