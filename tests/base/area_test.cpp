#include "base/area.h"

#include <doctest/doctest.h>

#include <cmath>
#include <string>

#include "base/chip_file.h"

namespace wafersim {
namespace {

Chip shipped_chip(const std::string& name) { return load_chip(Setting::parse(name, "--arch")); }

double mm2_with_fabric(Chip chip, Size fabric) {
  chip.fabric.width = fabric.width;
  chip.fabric.height = fabric.height;
  return area_of(chip).mm2;
}

TEST_CASE("a chip's own area gives its own fabric back") {
  for (const ChipListing& listing : shipped_chips()) {
    CAPTURE(listing.name);
    const Chip chip = shipped_chip(listing.name);
    CHECK(fabric_for_area(chip, area_of(chip).mm2) == Size{chip.fabric.width, chip.fabric.height});
  }
}

TEST_CASE("a held area is never exceeded, and leaves no room for another line of tiles") {
  Chip chip = shipped_chip("cs2");
  const double wafer = area_of(chip).mm2;
  for (chip.pe.sram_bytes = 1000; chip.pe.sram_bytes < 1 << 26; chip.pe.sram_bytes *= 3) {
    const auto [width, height] = fabric_for_area(chip, wafer).value();
    CHECK(mm2_with_fabric(chip, {width, height}) <= wafer);
    CHECK(mm2_with_fabric(chip, {width, height + 1}) > wafer);
    CHECK(std::abs(width - height * 750.0 / 994) < 2);
  }
}

TEST_CASE("a row of cores stays a row, and one tile may be too many") {
  const Chip chip = shipped_chip("tpu-v4");
  CHECK(fabric_for_area(chip, mm2_with_fabric(chip, {9, 1})) == Size{9, 1});
  CHECK(!fabric_for_area(chip, 0.999 * mm2_with_fabric(chip, {1, 1})));
}

TEST_CASE("a cube's core has the SRAM of a buffer for each factor, and of one for the results") {
  const Chip chip = shipped_chip("ascend-910");
  constexpr double kKiB = 1024 + 256 + 64 + 64 + 256;  // L1, the unified buffer, L0A, L0B and L0C.
  CHECK(1e6 * area_of(chip).tile.sram ==
        doctest::Approx(1024 * kKiB * chip.area.sram_um2_per_byte));
}

}  // namespace
}  // namespace wafersim
