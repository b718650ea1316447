#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/setting.h"
#include "base/shape.h"

namespace wafersim {

// The largest models. They are far beyond any chip, and keep every count within 64 bits.

/// Timing their training takes the host about 160 kB for each.
inline constexpr int64_t kMaxLayers = 50'000;
/// The batch and the summed axis of a product take the other two.
inline constexpr int kMaxSampleAxes = kMaxAxes - 2;
/// float32 holds every class number up to here.
inline constexpr int64_t kMaxUnits = int64_t{1} << 24;
inline constexpr int64_t kMaxSampleElements = int64_t{1} << 35;
inline constexpr int64_t kMaxWeightElements = int64_t{1} << 36;
inline constexpr int64_t kMaxLayerFlopsPerSample = int64_t{1} << 54;
/// Of the forward pass over a batch: flops, and elements of activations.
inline constexpr int64_t kMaxStepWork = int64_t{1} << 61;

/// The bound of an argument that may be any number.
inline constexpr double kLargestFloat = std::numeric_limits<float>::max();

/// The elements of a shape that has not been checked yet, and might overflow `element_count`.
double size_of(const Shape& shape);

void refuse_above(int64_t limit, double count, std::string_view what, const Setting& where);

}  // namespace wafersim
