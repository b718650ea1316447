#pragma once

#include <cstdint>

#include "base/format.h"

namespace wafersim {

/// Whether float32 holds the product of any two values of these formats.
bool products_are_exact(Format a, Format b);

/// The nearest value of the format, ties to even.
float round_to(Format format, float value);
/// The bits of the nearest value. Every NaN that is kept gets the same bits.
uint32_t encode(Format format, float value);
float decode(Format format, uint32_t bits);

}  // namespace wafersim
