#pragma once

#include <optional>
#include <vector>

#include "graph/import/operators/context.h"

namespace wafersim::operators {

/// Which of the axes that a graph sees are those of a layer's samples, and in what order.
class Arrangement {
 public:
  /// The order in which the largest of the arrays lies in memory, so that it need not move. They
  /// have one rank. The layer works along the `whole` axes, which is why they cannot hold the
  /// batch; along the others the arrays broadcast.
  static Arrangement as_stored(Context& c, const std::vector<Array>& arrays,
                               const std::vector<int>& whole = {});
  /// For a shape of [batch, channels, spatial axes...].
  static Arrangement channels_last(Context& c, const Array& x);

  void move_last(int axis);
  /// Tells it where the result has the batch, if not where the arrays have it.
  void set_batch(BatchPlace place) { batch_ = place; }
  /// For each axis of a sample, the graph's, or -1.
  const std::vector<int>& order() const { return order_; }
  /// Its place in a sample.
  int place_of(int axis) const;
  /// The same as a layer's `axis`, or a list of them, which count from the end.
  int64_t argument_for(int axis) const { return place_of(axis) - std::ssize(order_); }
  Argument argument_for(const std::vector<int>& axes) const;

  Array sample_of(Context& c, const Array& x) const;
  /// A layer that reads a sample of `x`, and has its shape unless that is changed.
  Draft reader_of(Context& c, const Array& x, std::string type) const;
  /// The way back: a layer's output as the graph sees it.
  Array seen(Context& c, const Array& sample) const;

 private:
  void keep_axes_of_one(const Array& lead, const Shape& in_memory);

  std::optional<BatchPlace> batch_;
  std::vector<int> order_;
  Shape repeats_;  ///< For each of the graph's axes, how often all the arrays repeat along it.
};

/// The axes that have more than one element, from the outermost in memory.
std::vector<int> memory_order(const Array& x);

}  // namespace wafersim::operators
