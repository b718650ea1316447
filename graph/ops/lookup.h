#pragma once

#include <vector>

#include "graph/ops/builder.h"

/// Reading and writing by index. Indices are whole numbers in float32, and one that is out of range
/// picks nothing.
namespace wafersim::ops {

/// Of two views of one shape, sums `x` over all axes but the `kept`, only where the place along
/// `axis` equals `indices`, which must repeat along that axis.
Value lookup(const Value& indices, const Value& x, int axis, const std::vector<int>& kept);

/// The entry of the table for each index. Both start with `shared_axes`, as when each sample picks
/// among its own tokens; the table's next axis is the indexed one, and the rest are an entry's.
Value gather(const Value& table, const Value& indices, int shared_axes = 0);

/// The reverse: a table of `extent` entries, each the sum of those that have its index.
Value scatter(const Value& entries, const Value& indices, int64_t extent, int shared_axes = 0);

}  // namespace wafersim::ops
