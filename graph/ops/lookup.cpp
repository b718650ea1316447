#include "graph/ops/lookup.h"

#include <algorithm>

#include "base/error.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {
namespace {

/// The space of a gather or a scatter is the shared axes, those that only the indices have, the
/// indexed one, and those of an entry. These are the axes of each tensor in it.
struct LookupSpace {
  LookupSpace(const Shape& indices_shape, int shared_axes, int64_t extent, const Shape& entry)
      : shape(indices_shape),
        indexed(static_cast<int>(indices_shape.size())),
        indices(all_axes(indices_shape)) {
    shape.push_back(extent);
    shape.insert(shape.end(), entry.begin(), entry.end());
    table = picked = all_axes(shape);
    table.erase(table.begin() + shared_axes, table.begin() + indexed);
    picked.erase(picked.begin() + indexed);
  }

  Shape shape;
  int indexed;
  std::vector<int> indices;
  std::vector<int> table;
  std::vector<int> picked;
};

}  // namespace

Value lookup(const Value& indices, const Value& x, int axis, const std::vector<int>& kept) {
  ensure(indices.shape == x.shape, "a lookup's operands differ in shape");
  ensure(indices.format() == kFloat32 && std::ranges::count(indices.axes, axis) == 0,
         "indices are float32, and lack the axis that they index");
  ensure(indices.windows.empty() && x.windows.empty(), "a lookup has no windows");
  return x.builder->append({.kind = Op::Kind::lookup,
                            .space = x.shape,
                            .inputs = {{indices.id, indices.axes}, {x.id, x.axes}},
                            .output = {.axes = kept},
                            .parameter = axis},
                           x.format());
}

Value gather(const Value& table, const Value& indices, int shared_axes) {
  const LookupSpace space(indices.shape, shared_axes, table.shape.at(shared_axes),
                          {table.shape.begin() + shared_axes + 1, table.shape.end()});
  return lookup(spread(stored(indices), space.shape, space.indices),
                spread(stored(table), space.shape, space.table), space.indexed, space.picked);
}

Value scatter(const Value& entries, const Value& indices, int64_t extent, int shared_axes) {
  const LookupSpace space(indices.shape, shared_axes, extent,
                          {entries.shape.begin() + indices.rank(), entries.shape.end()});
  return lookup(spread(stored(indices), space.shape, space.indices),
                spread(stored(entries), space.shape, space.picked), space.indexed, space.table);
}

}  // namespace wafersim::ops
