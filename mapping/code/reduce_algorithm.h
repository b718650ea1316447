#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wafersim {

/// How a line of PEs joins its vectors.
enum class ReduceAlgorithm : uint8_t { chain, two_phase, tree };

inline constexpr std::array<std::string_view, 3> kReduceAlgorithmNames{"chain", "two_phase",
                                                                       "tree"};

}  // namespace wafersim
