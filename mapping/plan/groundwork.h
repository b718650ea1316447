#pragma once

#include <map>
#include <vector>

#include "mapping/plan/spread.h"
#include "mapping/plan/timetable.h"

namespace wafersim {

/// What holds for every mapping of a dataflow in one execution, whatever its sizes.
struct Groundwork {
  Groundwork(Dataflow source, Execution how, bool sums_in_16_bits);

  Dataflow dataflow;
  Execution execution;
  bool narrow_sums;
  double products = 0;  ///< The multiply-adds of a step, if no weight is zero.
  Timetable timetable;
  Spreads spreads;
  /// For each primitive, tensor and layer, the first that differs from it in nothing but names. A
  /// deep network has few of those, so whatever is worked out for them alone takes little time.
  std::vector<int> first_alike;
  std::vector<TensorId> first_tensor_alike;
  std::vector<int> first_layer_alike;
  /// The first primitives, by numbers that mean the same in every groundwork.
  std::map<std::vector<int64_t>, int> first_with_traits;

  bool streams_weights() const { return execution == Execution::weight_streaming; }
  bool is_in_store(TensorId id) const { return streams_weights() && !dataflow.tensors[id].batched; }
  /// Whether the host sends it again for each use, which costs less than keeping it would.
  bool is_borrowed(TensorId id) const {
    const Tensor& tensor = dataflow.tensors[id];
    return is_in_store(id) || (tensor.batched && tensor.lifetime == Lifetime::input);
  }
  bool runs_on_wafer(int primitive) const {
    return !streams_weights() || timetable.has_samples(primitive);
  }
};

}  // namespace wafersim
