#pragma once

#include <map>

#include "base/chip.h"
#include "mapping/code/reduce_algorithm.h"
#include "mapping/plan/groundwork.h"

namespace wafersim {

/// Finds the fastest way to sum a vector over a line of PEs, by timing each as a kernel.
class ReduceChoice {
 public:
  /// The chip must outlive it.
  ReduceChoice(const Groundwork& groundwork, const Chip& chip);

  ReduceAlgorithm operator()(int length, int64_t elements);

 private:
  const Chip& chip_;
  int64_t most_classes_;  ///< Of tiles, for one sum.
  std::map<std::pair<int, int64_t>, ReduceAlgorithm> chosen_;
};

}  // namespace wafersim
