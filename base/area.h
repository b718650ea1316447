#pragma once

#include <optional>

#include "base/chip.h"
#include "base/geometry.h"

namespace wafersim {

/// A PE with its router, in square millimetres.
struct TileArea {
  double sram = 0;
  double datapath = 0;
  double control = 0;
  double router = 0;

  double total() const { return sram + datapath + control + router; }
};

struct ChipArea {
  TileArea tile;
  double mm2 = 0;  ///< The whole die or wafer.
};

ChipArea area_of(const Chip& chip);

/// The fabric with which a chip comes nearest to an area without exceeding it. It has the aspect of
/// the chip's own fabric, as nearly as whole tiles allow, and a single row or column stays one.
/// Nothing if even one tile is too large.
std::optional<Size> fabric_for_area(const Chip& chip, double mm2);

}  // namespace wafersim
