#pragma once

#include <array>
#include <vector>

#include "sim/program.h"

namespace wafersim {

/// Where a program's bytes go.
struct MemoryUse {
  int64_t peak_bytes_per_pe = 0;  ///< The highest address that any PE uses.
  int peak_layer = 0;             ///< The layer that has the most bytes on that PE.
  int64_t total_bytes = 0;        ///< Over all PEs, each at its fullest; the sum of `by_kind`.
  std::array<int64_t, kMemoryKinds> by_kind{};
  std::vector<int64_t> by_layer;  ///< Each layer's share of the total, without code.
  int64_t store_bytes = 0;        ///< In the weight store, off the wafer.
};

MemoryUse memory_use(const Program& program);

/// The SRAM that each PE of a zone needs.
int64_t highest_address(const Program& program, const Zone& zone);

}  // namespace wafersim
