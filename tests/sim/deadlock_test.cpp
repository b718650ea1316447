#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "sim/cycle/cycle_engine.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/pick.h"
#include "tests/support/probes.h"

namespace wafersim::testing {
namespace {

/// PEs that each send a vector to the next, round a circle, and then receive one in its place.
Program rotate_in_place(Size grid, const std::vector<Point>& tiles, int64_t elements) {
  Program program{.dataflow = {.layers = {"swap"}}, .grid = grid};
  program.code.buffers = {{.shape = {elements},
                           .layout = {{0, 0, grid.width, grid.height}},
                           .slot_bytes = 4 * elements}};
  program.zones = {{.area = Rect::of(program.grid)}};
  program.sweeps = {{.routines = 1}};
  Routine& routine = program.routines.emplace_back(Routine{.zones = {0}});
  const Operand vector{.axes = {0}};
  const auto on = [](int route) { return Operand{Operand::Kind::packed, route, kFloat32, {0}}; };
  const int count = static_cast<int>(tiles.size());
  for (int i = 0; i < count; ++i) {
    const Point step = tiles[(i + 1) % count] - tiles[i];
    routine.routes.push_back({.sources = Rect::at(tiles[i]),
                              .path = {{step.x, 0}, step},
                              .readers = Rect::at(step),
                              .colours = {i}});
    program.code.instructions.push_back(
        {.space = {elements}, .inputs = {vector}, .outputs = {on(i)}});
    program.code.instructions.push_back(
        {.space = {elements}, .inputs = {on((i + count - 1) % count)}, .outputs = {vector}});
    routine.classes.push_back(
        {.area = Rect::at(tiles[i]), .loops = {{.body = {2 * i, 2 * i + 1}}}});
  }
  return program;
}

Program swap_in_place(int64_t elements) {
  return rotate_in_place({2, 1}, {{0, 0}, {1, 0}}, elements);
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

TEST_CASE("any circle of waits is reported whole, and never hangs") {
  const Chip chip = cs2_with();
  CHECK(rc::check([&] {
    const Size grid{pick(2, 5), pick(3, 12)};
    std::vector<Point> tiles;
    for (const int count = pick(2, 6); std::ssize(tiles) < count;) {
      const Point tile{pick(0, grid.width - 1), pick(0, grid.height - 1)};
      if (std::ranges::count(tiles, tile) == 0) tiles.push_back(tile);
    }
    const Parallelism parallelism{
        .threads = pick(1, 3), .band_rows = pick(1, 4), .least_shared_load = 0};
    RC_ASSERT(time_by_cycle(rotate_in_place(grid, tiles, 4), chip, parallelism).flit_hops > 0);

    std::string report;
    try {
      time_by_cycle(rotate_in_place(grid, tiles, pick(100, 200)), chip, parallelism);
    } catch (const Deadlock& deadlock) {
      report = deadlock.what();
    }
    const auto name = [](Point tile) {
      return "PE (" + std::to_string(tile.x) + ", " + std::to_string(tile.y) + ")";
    };
    for (size_t i = 0; i < tiles.size(); ++i) {
      const Point next = tiles[(i + 1) % tiles.size()];
      RC_ASSERT(report.find(name(tiles[i]) + " waits for " + name(next)) != std::string::npos);
    }
  }));
}

TEST_CASE("a wait for a tile that has ended is a deadlock too") {
  Program program = swap_in_place(4);
  program.routines[0].classes[1].loops[0].body = {3};
  check_both_engines_report(program,
                            "deadlock: 1 tile cannot go on\n"
                            "  PE (0, 0) waits for PE (1, 0) to send on colour 1, in layer swap\n"
                            "  PE (1, 0) has no code left");
}

}  // namespace
}  // namespace wafersim::testing
