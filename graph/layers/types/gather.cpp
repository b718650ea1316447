#include <fmt/ranges.h>

#include <algorithm>

#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;

/// The space is the table's, with the axes that only the indices have before the indexed one.
Value pick(const Value& table, const Value& indices, int axis, int shared) {
  const int own = indices.rank() - shared;
  Shape space = table.shape;
  space.insert(space.begin() + axis, indices.shape.begin() + shared, indices.shape.end());
  std::vector<int> of_table = all_axes(space);
  of_table.erase(of_table.begin() + axis, of_table.begin() + axis + own);
  std::vector<int> of_indices = all_axes(indices.shape);
  for (int i = 0; i < own; ++i) of_indices[shared + i] = axis + i;
  std::vector<int> kept = all_axes(space);
  kept.erase(kept.begin() + axis + own);
  return lookup(spread(indices, space, of_indices), spread(table, space, of_table), axis + own,
                kept);
}

Layer read_gather(Section& arguments, const std::vector<Shape>& inputs) {
  require_input_count(arguments, inputs, 2, 2);
  const Shape& table = inputs[0];
  const Shape& indices = inputs[1];
  const int axis = read_axis(arguments, table);
  const int shared = static_cast<int>(arguments.integer("batch_dims", 1, 1, axis));
  if (shared - 1 > std::ssize(indices) ||
      !std::equal(table.begin(), table.begin() + shared - 1, indices.begin())) {
    refuse_at(arguments, "batch_dims",
              fmt::format("the shapes {} and {} do not share so many axes", table, indices),
              "count the batch and the equal axes with which both start");
  }
  Shape output = table;
  output.erase(output.begin() + axis - 1);
  output.insert(output.begin() + axis - 1, indices.begin() + shared - 1, indices.end());
  refuse_above(kMaxUnits, table[axis - 1], "entries", arguments.setting());
  return {
      .output_shape = output, .ids = {{1, table[axis - 1]}}, .apply = [=](const LayerCall& call) {
        return LayerOutput{pick(call.input(), cast(call.inputs[1], kFloat32), axis, shared)};
      }};
}

}  // namespace

std::vector<LayerType> gather_layers() { return {{"gather", read_gather}}; }

}  // namespace wafersim
