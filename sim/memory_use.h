#pragma once

#include <array>
#include <span>
#include <vector>

#include "sim/program.h"

namespace wafersim {

using BytesByKind = std::array<int64_t, kMemoryKinds>;
int64_t total_of(const BytesByKind& bytes);

/// Where a program's bytes go, on one wafer or chip. On a chip with HBM, the totals and the layers'
/// shares are of that.
struct MemoryUse {
  /// What the tensors of one layer take.
  struct Layer {
    BytesByKind on_wafer{};  ///< In the routine in which they take the most.
    BytesByKind in_store{};
    BytesByKind in_hbm{};  ///< In the routine in which they take the most.
  };

  int64_t peak_bytes_per_pe = 0;  ///< The highest address that any PE uses.
  int peak_layer = 0;             ///< The layer that has the most bytes on that PE.
  int64_t total_bytes = 0;        ///< Over all PEs, each at its fullest; the sum of `by_kind`.
  BytesByKind by_kind{};
  std::vector<int64_t> by_layer;  ///< Each layer's share of the total, without code.
  int64_t store_bytes = 0;        ///< In the weight store, off the wafer.
  std::vector<Layer> layers;
};

MemoryUse memory_use(const Program& program);

/// What some blocks of these tensors take in the routine in which they take the most.
BytesByKind bytes_at_fullest(std::span<const HbmBlock> blocks, const std::vector<Tensor>& tensors);

/// For each zone, the SRAM that each of its PEs needs.
std::vector<int64_t> highest_addresses(const Program& program);

/// For each zone, the buffers that lie on any of its PEs.
std::vector<std::vector<const Buffer*>> buffers_by_zone(const Program& program);

}  // namespace wafersim
