#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "session/comparison/tensor_gap.h"

namespace wafersim {

/// The datasets of numbers in one or more files.
struct TensorSet {
  std::map<std::string, Hdf5Reader> files;  ///< By the dataset's path.
  std::vector<std::string> not_numbers;     ///< The other datasets of foreign files.
  /// Wafersim stores more than anybody would take from hardware, such as the optimizer's state.
  bool has_optional_groups = false;
};

/// A tensor that cannot be held against another. The side that lacks it has no shape.
struct UnmatchedTensor {
  std::string name;
  std::optional<Shape> base;
  std::optional<Shape> next;
  bool expected = false;  ///< NEW ought to have matched it.
};

struct TensorGaps {
  std::vector<TensorGap> compared;
  std::vector<UnmatchedTensor> unmatched;
};

/// Pairs tensors by their paths, or else by the layer and the weight that they name in a checkpoint
/// or in Keras's HDF5 files.
TensorGaps compare_tensor_sets(const TensorSet& base, const TensorSet& next,
                               const std::optional<LastPlace>& unit);

}  // namespace wafersim
