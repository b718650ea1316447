#pragma once

#include <vector>

#include "sim/program.h"

namespace wafersim {

/// When in a step each primitive runs. Odd sweeps go over the samples. The even ones before,
/// between and after them have the work that needs none, such as casting weights or updating them.
struct Timetable {
  std::vector<int> sweep;              ///< For each primitive.
  std::vector<int> order;              ///< The primitives, sweep by sweep.
  std::vector<std::vector<int>> uses;  ///< For each tensor, the primitives that touch it, in order.
  int sweeps = 0;
  int first_backward = 0;  ///< The first primitive that makes a gradient, or else their number.

  bool has_samples(int primitive) const { return sweep[primitive] % 2 == 1; }
};

/// A new sweep over the samples starts wherever one of them needs a sum over all. So splitting the
/// batch within a sweep changes nothing in exact arithmetic.
Timetable timetable_of(const Dataflow& dataflow);

std::vector<Sweep> empty_sweeps(const Timetable& timetable);

int64_t batch_size_of(const Dataflow& dataflow);

/// Calls `visit(access)` for the inputs and then for the outputs.
template <typename Visit>
void for_each_access(const Primitive& primitive, Visit visit) {
  for (const Access& input : primitive.inputs) visit(input);
  for (const Access& output : primitive.outputs) visit(output);
}

}  // namespace wafersim
