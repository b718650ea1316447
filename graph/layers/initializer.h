#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "base/shape.h"

namespace wafersim {

/// How a variable starts. The default is all zeros.
struct Initializer {
  enum class Kind : uint8_t { constant, uniform, normal, truncated_normal, identity, orthogonal };

  Kind kind = Kind::constant;
  double centre = 0;
  /// Half the width of a uniform draw, the deviation of a normal one before it is truncated, or the
  /// gain of a matrix.
  double scale = 0;
  std::optional<uint64_t> seed;  ///< If given, the draws depend on nothing else.
};

inline constexpr Initializer kOnes{.centre = 1};
/// Keras's default for tables of embeddings.
inline constexpr Initializer kSmallUniform{.kind = Initializer::Kind::uniform, .scale = 0.05};

/// Reads one of Keras's initializers, as a name or as a map with `type`, for a weight's shape.
Initializer read_initializer(const Setting& setting, const Shape& shape);

/// Keras's default for kernels.
Initializer glorot_uniform(const Shape& shape);

/// The values, in float32, which are the same on every host. Each name gets other draws.
std::vector<float> initial_values(const Initializer& initializer, const Shape& shape, uint64_t seed,
                                  std::string_view name);

}  // namespace wafersim
