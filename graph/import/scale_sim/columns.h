#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/import/scale_sim/topology.h"

namespace wafersim {

/// Which cell of a topology's row holds what.
struct TopologyColumns {
  struct Number {
    size_t cell = 0;
    int64_t TopologyRow::* field = nullptr;
    std::string_view title;  ///< SCALE-Sim's.
    bool optional = false;
  };

  bool of_products = false;
  std::optional<size_t> name;
  std::vector<Number> numbers;
  std::optional<size_t> sparsity;
  /// Empty unless the header leaves something open, or SCALE-Sim would read it otherwise.
  std::string assumption;

  bool reads(size_t cell) const;

  /// Nothing if these cells are no header.
  static std::optional<TopologyColumns> of_header(const std::vector<std::string>& cells);
  /// In SCALE-Sim's order, with the layer's name in the cell `first`.
  static TopologyColumns in_order(bool of_products, size_t first);
};

}  // namespace wafersim
