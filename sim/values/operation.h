#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "pe/arithmetic.h"
#include "pe/vector/aligned_floats.h"
#include "sim/dataflow.h"

namespace wafersim {

/// What the operations of a step work with.
struct StepContext {
  std::span<float* const> tensors;  ///< Where each tensor's values are, by id.
  RandomKey key;
  ThreadPool& pool;
  // Any operation may overwrite these.
  AlignedFloats& scratch;
  std::vector<AlignedFloats>& padded_inputs;
};

/// A primitive, with all that can be worked out before its values are known.
class Operation {
 public:
  virtual ~Operation() = default;
  virtual NumericCounts run(const StepContext& context) = 0;
};

// The arguments must outlive the operation.
std::unique_ptr<Operation> plan_contraction(const Dataflow& dataflow, const Primitive& primitive);
std::unique_ptr<Operation> plan_lookup(const Dataflow& dataflow, const Primitive& primitive);
std::unique_ptr<Operation> plan_map(const Dataflow& dataflow, const Primitive& primitive);
/// Takes a contraction whose result is masked, or that leaves out terms.
std::unique_ptr<Operation> plan_sparse_product(const Dataflow& dataflow,
                                               const Primitive& primitive);
/// Takes a contraction too, but uses no operand twice.
std::unique_ptr<Operation> plan_reduction(const Dataflow& dataflow, const Primitive& primitive);

/// Work is measured in passes of a vector loop over one float. This much takes some tens of
/// microseconds, which is worth handing to another thread.
inline constexpr int64_t kTaskWork = 1 << 16;

/// Calls `body(first, count)` on ranges that cover `items`, each worth a task.
template <typename Body>
void for_each_range(ThreadPool& pool, int64_t items, int64_t work_per_item, const Body& body) {
  const int64_t size = ceil_div(kTaskWork, std::max<int64_t>(work_per_item, 1));
  pool.for_each(static_cast<int>(ceil_div(items, size)), [&](int task) {
    const int64_t first = task * size;
    body(first, std::min(size, items - first));
  });
}

/// Calls `body(box)` on boxes that cover `whole`, whose origin is 0. Each is worth a task, and is
/// one piece of the row-major order.
template <typename Body>
void for_each_box(ThreadPool& pool, const Box& whole, int64_t work_per_index, const Body& body) {
  int axis = whole.rank - 1;
  int64_t work = std::max<int64_t>(work_per_index, 1);
  for (; axis >= 0 && work * whole.extent[axis] <= kTaskWork; --axis) work *= whole.extent[axis];
  if (axis < 0) return body(whole);

  // Axes before this one are taken an index at a time, and those after it whole.
  const int64_t extent = whole.extent[axis];
  int64_t size = ceil_div(extent, std::max<int64_t>(extent * work / kTaskWork, 1));
  if (size > kMaxLanes) size = round_up(size, kMaxLanes);
  const int64_t pieces = ceil_div(extent, size);
  int64_t tasks = pieces;
  for (int outer = 0; outer < axis; ++outer) tasks *= whole.extent[outer];

  pool.for_each(static_cast<int>(tasks), [&](int task) {
    Box box = whole;
    box.origin[axis] = task % pieces * size;
    box.extent[axis] = std::min(size, extent - box.origin[axis]);
    int64_t rest = task / pieces;
    for (int outer = axis - 1; outer >= 0; rest /= whole.extent[outer--]) {
      box.origin[outer] = rest % whole.extent[outer];
      box.extent[outer] = 1;
    }
    body(box);
  });
}

/// The sum of what the tasks of a loop report.
template <typename Report>
class SharedTotal {
 public:
  void add(const Report& report) {
    const std::scoped_lock lock(mutex_);
    total_ += report;
  }
  const Report& value() const { return total_; }

 private:
  std::mutex mutex_;
  Report total_;
};

}  // namespace wafersim
