#pragma once

#include <optional>
#include <string_view>

#include "graph/ops/builder.h"

namespace wafersim::ops {

/// A contraction in NumPy's notation, such as "bti,ihd->bthd". The letters are the axes of its
/// space in the order in which they first appear, so a batched factor comes first.
Value einsum(std::string_view equation, const Value& a, const Value& b,
             std::optional<Format> format = {});

}  // namespace wafersim::ops
