#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wafersim {

enum class Mode : uint8_t { train, eval, predict };

inline constexpr std::array<std::string_view, 3> kModeNames{"train", "eval", "predict"};

}  // namespace wafersim
