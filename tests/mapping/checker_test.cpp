#include "sim/checker.h"

#include <doctest/doctest.h>

#include "sim/memory_use.h"
#include "tests/support/compiled_case.h"

namespace wafersim::testing {
namespace {

TEST_CASE("the checker finds each way of breaking a good program") {
  const Case good{.model = mlp(24, {32, 8}), .options = {Execution::pipeline, Size{8, 8}}};
  Chip chip = good.chip();
  Program program = good.program();
  REQUIRE(check_program(program, chip).empty());
  const auto resident = [&](int skip) -> Buffer& {
    return *std::ranges::find_if(program.code.buffers, [&](const Buffer& buffer) {
      return buffer.is_resident && skip-- == 0;
    });
  };
  Routine& routine = *std::ranges::find_if(
      program.routines, [](const Routine& each) { return each.routes.size() > 2; });

  std::string expected;
  SUBCASE("two classes on one tile") {
    routine.classes.push_back(routine.classes.front());
    expected = "overlap";
  }
  SUBCASE("two buffers at one address") {
    resident(1).address = resident(0).address;
    expected = "the buffers of";
  }
  SUBCASE("a buffer in the code") {
    resident(0).address = 0;
    expected = "overlaps the code";
  }
  SUBCASE("a buffer used after its life") {
    resident(1).last_routine = 0;
    expected = "not in SRAM";
  }
  SUBCASE("one byte too few") {
    chip.pe.sram_bytes = memory_use(program).peak_bytes_per_pe;
    REQUIRE(check_program(program, chip).empty());
    --chip.pe.sram_bytes;
    expected = "bytes of SRAM";
  }
  SUBCASE("one colour for all") {
    for (Route& route : routine.routes) route.colours = {0, 1};
    expected = "clash";
  }
  SUBCASE("a colour that the fabric lacks") {
    routine.routes[0].colours[0] = chip.fabric.colours;
    expected = "the fabric lacks";
  }
  SUBCASE("a route that ends elsewhere") {
    routine.routes[0].readers = routine.routes[0].readers.shifted({0, -50});
    expected = "does not bring";
  }
  SUBCASE("a tile that goes on too long") {
    for (Loop& loop : routine.classes.front().loops) ++loop.turns;
    expected = "wavelets";
  }
  SUBCASE("a cell too many") {
    routine.repeats.width = program.grid.width + 1;
    expected = "outside";
  }
  const std::string faults = fmt::format("{}", fmt::join(check_program(program, chip), "\n"));
  INFO(faults);
  CHECK(faults.find(expected) != std::string::npos);
}

}  // namespace
}  // namespace wafersim::testing
