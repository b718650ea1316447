#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "sim/program.h"

namespace wafersim {

/// Counts the operations in a PE's code. Layers of a kind run the same code at other addresses, and
/// so do maps that compute the same functions; a call takes as much room as an operation.
class CodeSpace {
 public:
  /// With no kinds, every layer is of its own. They must outlive it.
  explicit CodeSpace(std::span<const int> kind_of_layer = {}) : kind_of_layer_(kind_of_layer) {}

  /// Some of a layer's code, which may include one map.
  void add(int layer, int64_t operations, const Expression& of_map = {});
  int64_t operations() const { return operations_; }

 private:
  std::span<const int> kind_of_layer_;
  std::map<int, int> owners_;  ///< The layer that has the code of each kind.
  std::set<std::vector<Function>> maps_;
  int last_layer_ = -1;
  int64_t operations_ = 0;
};

}  // namespace wafersim
