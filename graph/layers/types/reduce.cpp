#include <algorithm>

#include "graph/choice.h"
#include "graph/layers/arguments.h"
#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;
using Kept = const std::vector<int>&;

Value sum(const Value& x, Kept kept) { return reduce(Combine::sum, x, kept); }
Value largest(const Value& x, Kept kept) { return reduce(Combine::maximum, x, kept); }
Value smallest(const Value& x, Kept kept) { return -largest(-x, kept); }

/// The sum stays in float32 until it is divided, so that it cannot overflow.
Value mean(const Value& x, Kept kept) {
  const Value total = reduce(Combine::sum, x, kept, kFloat32);
  return cast(total * (size_of(total.shape) / size_of(x.shape)), x.format());
}

/// The place of the first maximum, in row-major order over the joined axes.
Value place_of_largest(const Value& x, Kept kept) {
  std::optional<Value> place;
  for (const int axis : all_axes(x.shape)) {
    if (std::ranges::count(kept, axis) > 0) continue;
    place = place ? *place * static_cast<double>(x.shape[axis]) + index(x, axis) : index(x, axis);
  }
  const Value is_largest = equal(x, spread(largest(x, kept), x.shape, kept));
  return smallest(select(is_largest, *place, kMaxUnits), kept);
}

Value place_of_smallest(const Value& x, Kept kept) { return place_of_largest(-x, kept); }

struct Reduction {
  std::string_view name;
  Value (*apply)(const Value&, Kept);
};

constexpr Reduction kReductions[] = {{"sum", sum},
                                     {"mean", mean},
                                     {"max", largest},
                                     {"min", smallest},
                                     {"argmax", place_of_largest},
                                     {"argmin", place_of_smallest}};

Layer read_reduce(Section& arguments, const Shape& input) {
  const auto reduction = choose(arguments.require("function"), kReductions).apply;
  const std::vector<int> joined = read_axes(arguments, input);
  const bool keeps_axes = arguments.boolean("keepdims", false);
  std::vector<int> kept{0};
  Shape output;
  for (int axis = 1; axis <= std::ssize(input); ++axis) {
    const bool stays = std::ranges::count(joined, axis) == 0;
    if (stays) kept.push_back(axis);
    if (stays || keeps_axes) output.push_back(stays ? input[axis - 1] : 1);
  }
  if (output.empty()) output = {1};
  return {.output_shape = output, .apply = [=](const LayerCall& call) {
            const Value result = reduction(call.input(), kept);
            return LayerOutput{keeps_axes ? spread(result, call.batch_of(output), kept)
                                          : reshape(result, call.batch_of(output))};
          }};
}

}  // namespace

std::vector<LayerType> reduce_layers() { return {{"reduce", unary<read_reduce>}}; }

}  // namespace wafersim
