#include <doctest/doctest.h>

#include "sim/cycle/cycle_engine.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/probes.h"

namespace wafersim::testing {
namespace {

/// Two PEs that each send a vector to the other, and then receive the other's in its place.
Program swap_in_place(int64_t elements) {
  Program program{.dataflow = {.layers = {"swap"}}, .grid = {2, 1}};
  program.code.buffers = {
      {.shape = {elements}, .layout = {{0, 0, 2, 1}}, .slot_bytes = 4 * elements}};
  const Operand vector{.axes = {0}};
  for (const int x : {0, 1}) {
    const Point step{1 - 2 * x, 0};
    program.routes.push_back(
        {.sources = Rect::at({x, 0}), .path = {step}, .readers = Rect::at(step), .colours = {x}});
    const auto on = [](int route) { return Operand{Operand::Kind::packed, route, kFloat32, {0}}; };
    program.code.instructions.push_back(
        {.space = {elements}, .inputs = {vector}, .outputs = {on(x)}});
    program.code.instructions.push_back(
        {.space = {elements}, .inputs = {on(1 - x)}, .outputs = {vector}});
    program.classes.push_back({.area = Rect::at({x, 0}), .loops = {{.body = {2 * x, 2 * x + 1}}}});
  }
  return program;
}

void check_both_engines_report(const Program& program, const char* report) {
  const Chip chip = cs2_with();
  CHECK_THROWS_WITH_AS(time_by_cycle(program, chip), report, Deadlock);
  CHECK_THROWS_WITH_AS(time_by_stream(program, chip), report, Deadlock);
}

TEST_CASE("a swap works while the queues can hold it, and one wavelet more is a deadlock") {
  constexpr int kRoom = (2 + 2 + 3) + (2 + 1) + (6 + 2);
  const Chip chip = cs2_with();
  CHECK(time_by_cycle(swap_in_place(kRoom), chip).flit_hops == 2 * kRoom);
  CHECK(time_by_stream(swap_in_place(kRoom), chip).cycles ==
        time_by_cycle(swap_in_place(kRoom), chip).cycles);
  check_both_engines_report(
      swap_in_place(kRoom + 1),
      "deadlock: 2 tiles cannot go on\n"
      "  PE (0, 0) waits for PE (1, 0) to receive on colour 0, in layer swap\n"
      "  PE (1, 0) waits for PE (0, 0) to receive on colour 1, in layer swap");
}

TEST_CASE("a wait for a tile that has ended is a deadlock too") {
  Program program = swap_in_place(4);
  program.classes[1].loops[0].body = {3};
  check_both_engines_report(program,
                            "deadlock: 1 tile cannot go on\n"
                            "  PE (0, 0) waits for PE (1, 0) to send on colour 1, in layer swap\n"
                            "  PE (1, 0) has no code left");
}

}  // namespace
}  // namespace wafersim::testing
