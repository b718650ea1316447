#include "base/area.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace wafersim {
namespace {

constexpr double kMm2PerUm2 = 1e-6;

double multipliers_of(const PeSpec& pe) {
  if (pe.kind == PeKind::dataflow) return pe.float32_multipliers;
  const MatrixUnitSpec& units = pe.matrix;
  return 1.0 * units.count * units.rows * units.cols * std::max(units.depth, 1);
}

double lane_count(const PeSpec& pe) {
  if (pe.kind == PeKind::dataflow) return pe.lanes;
  return 1.0 * pe.lanes * pe.vector.sublanes * pe.vector.alus;
}

/// With a cube's three buffers.
double memory_bytes_of(const PeSpec& pe) {
  const MatrixUnitSpec& units = pe.matrix;
  return static_cast<double>(
      pe.sram_bytes + units.count * (2 * units.operand_buffer_bytes + units.result_buffer_bytes));
}

double buffer_bits_of(const FabricSpec& fabric) {
  constexpr int kInputs = 5;
  const int queues =
      fabric.router == RouterKind::packet ? kInputs * fabric.virtual_channels : fabric.colours;
  return 1.0 * queues * fabric.buffer_flits * fabric.link_bits;
}

TileArea tile_area_of(const Chip& chip) {
  const AreaSpec& um2 = chip.area;
  const double datapath =
      um2.lane_um2 * lane_count(chip.pe) + um2.multiplier_um2 * multipliers_of(chip.pe);
  const double router = um2.link_um2_per_bit * chip.fabric.link_bits +
                        um2.buffer_um2_per_bit * buffer_bits_of(chip.fabric);
  return {.sram = kMm2PerUm2 * um2.sram_um2_per_byte * memory_bytes_of(chip.pe),
          .datapath = kMm2PerUm2 * datapath,
          .control = kMm2PerUm2 * um2.control_um2,
          .router = kMm2PerUm2 * router};
}

double mm2_with(const Chip& chip, int64_t tiles) {
  const double cache =
      kMm2PerUm2 * chip.area.sram_um2_per_byte * static_cast<double>(chip.hbm.cache_bytes);
  const double parts = static_cast<double>(tiles) * tile_area_of(chip).total() + cache;
  return parts / chip.area.fill + chip.area.periphery_mm2;
}

/// By bisection on the area itself, so that no rounding can lose a tile that fits exactly.
int64_t most_tiles_within(const Chip& chip, double mm2) {
  int64_t fit = 0;
  for (int64_t more = int64_t{kMostFabricSide} * kMostFabricSide; more > 0; more /= 2) {
    if (mm2_with(chip, fit + more) <= mm2) fit += more;
  }
  return fit;
}

}  // namespace

ChipArea area_of(const Chip& chip) {
  return {tile_area_of(chip), mm2_with(chip, Size{chip.fabric.width, chip.fabric.height}.area())};
}

std::optional<Size> fabric_for_area(const Chip& chip, double mm2) {
  const int64_t tiles = most_tiles_within(chip, mm2);
  if (tiles == 0) return std::nullopt;
  const auto side = [](int64_t wanted) {
    return static_cast<int>(std::clamp<int64_t>(wanted, 1, kMostFabricSide));
  };
  // The longer side takes up the remainder, as each of its steps is the smaller part of the area.
  const auto [shorter, longer] = std::minmax(chip.fabric.width, chip.fabric.height);
  const double in_proportion = std::sqrt(static_cast<double>(tiles) * shorter / longer);
  const int across = shorter == 1 ? 1 : side(std::llround(in_proportion));
  const int along = side(tiles / across);
  return chip.fabric.width == longer ? Size{along, across} : Size{across, along};
}

}  // namespace wafersim
