#include <doctest/doctest.h>

#include <cmath>

#include "sim/checker.h"
#include "sim/counters.h"
#include "sim/cycle/cycle_engine.h"
#include "sim/stream/signature.h"
#include "sim/stream/stream_engine.h"
#include "tests/support/program_builder.h"

namespace wafersim::testing {
namespace {

std::vector<float> wobble(int64_t count, Format format = kFloat16) {
  std::vector<float> values;
  for (int i = 0; i < count; ++i) values.push_back(round_to(format, 3 * std::sin(1.0f + i * i)));
  return values;
}

/// Runs a program that the checker passes and on whose time the engines agree.
StepTiming run_checked(const Program& program, TensorValues& values) {
  const Chip chip = cs2_with();
  for (const std::string& fault : check_program(program, chip)) FAIL(fault);
  values.resize(program.dataflow.tensors.size());
  const StepTiming timing = run_by_cycle(program, chip, values, {});
  CHECK(timing.cycles == time_by_cycle(program, chip).cycles);
  const StepTiming by_stream = time_by_stream(program, chip);
  CHECK(by_stream.cycles == doctest::Approx(timing.cycles).epsilon(0.05));
  CHECK(by_stream.flit_hops == timing.flit_hops);
  return timing;
}

/// Sums 5 samples of 7 features: in two columns, and in four shares of which one is short and one
/// empty.
struct BatchSum : ProgramBuilder {
  BatchSum() : ProgramBuilder({2, 1}) {
    program.sharing = {.samples = 2, .micro_batches = 2, .panels = 2};
    const Shape shape{5, 7};
    const TensorId x = tensor({"", shape, kFloat16, Lifetime::input, {}, /*batched=*/true});
    const TensorId total = tensor({"", {7}, kFloat16, Lifetime::output});
    const Layout work{{0, 0, 2, 1}, {{0, Along::share, 2}, {1, Along::x, 4}}};
    const int samples = sram(x, work);
    const int sums = sram(total, work.of_operand(shape, {1}), kFloat32);
    routine({.repeats = {2, 1}});
    transfer(host(x), samples, {});
    routine();
    emit(work.area, {Opcode::reduce, shape, work, {memory(samples)}, {memory(sums, {1})}});
    routine({.repeats = {2, 1}});
    transfer(sums, host(total, kFloat32), {}, /*gathers_shares=*/true);
  }
};

TEST_CASE_FIXTURE(BatchSum, "ports gather every share of every cell, and round the sum once") {
  TensorValues values{wobble(35)};
  const StepTiming timing = run_checked(program, values);
  for (int feature = 0; feature < 7; ++feature) {
    const auto x = [&](int sample) { return values[0][sample * 7 + feature]; };
    CHECK(values[1][feature] == round_to(kFloat16, (x(0) + x(1)) + (x(2) + x(3)) + x(4)));
  }
  // Four wavelets go in and four come out, for each cell and share.
  CHECK(timing.flit_hops == 8 * 2 * 4);
  CHECK(timing.counters->links.hops() == timing.flit_hops / 2);
  CHECK(timing.counters->pes[0] == timing.counters->pes[1]);
  CHECK(timing.counters->pes[1].arithmetic == timing.busiest_pe.arithmetic);
}

TEST_CASE_FIXTURE(BatchSum, "cells and panels share the host's link") {
  CHECK(Cell(program, program.routines[0]).link_sharers == 4);
  CHECK(Cell(program, program.routines[2]).link_sharers == 4);
  const Chip slow = cs2_with("{clock_hz: 1e9, io: {bytes_per_second: 4e6}}");
  for (const StepTiming& step : {time_by_cycle(program, slow), time_by_stream(program, slow)}) {
    // Two micro-batches, each of four wavelets either way, at 1000 cycles for each sharer.
    CHECK(step.cycles == doctest::Approx(2 * 4 * (4000 + 4000)).epsilon(0.01));
    CHECK(step.bound[Bottleneck::io] == 2 * 4 * (4000 + 4000));
  }
}

TEST_CASE_FIXTURE(BatchSum, "the checker knows cells, zones and lifetimes") {
  std::string expected;
  std::vector<Buffer>& buffers = program.code.buffers;
  SUBCASE("cells beyond the zone") {
    program.zones[0].area.width = 1;
    expected = "outside its zones";
  }
  SUBCASE("cells on top of each other") {
    program.routines[0].pitch.x = 0;
    expected = "cells overlap";
  }
  SUBCASE("a use after a life") {
    buffers[0].last_routine = 0;
    expected = "t0 is used when it is not in SRAM, in routine 1";
  }
  SUBCASE("lives that meet in one routine") {
    buffers[0].last_routine = 1;
    buffers[1].first_routine = 1;
    buffers.push_back(buffers[0]);
    buffers.back().first_routine = buffers.back().last_routine = 2;
    REQUIRE(check_program(program, cs2_with()).empty());
    buffers[1].address -= 1;
    expected = "the buffers of t0 and t1 overlap";
  }
  SUBCASE("a slot that is too small") {
    buffers[0].slot_bytes = 15;
    expected = "larger than its slot";
  }
  SUBCASE("more panels than fit") {
    program.sharing.panels = 375 * 994 + 1;
    expected = "larger than the wafer";
  }
  SUBCASE("a routine in no sweep") {
    --program.sweeps[0].routines;
    expected = "do not cover";
  }
  SUBCASE("a stream that is too long") {
    program.code.instructions[0].turns_carried = 2;
    expected = "wavelets";
  }
  const std::vector<std::string> faults = check_program(program, cs2_with());
  REQUIRE_FALSE(faults.empty());
  CHECK_MESSAGE(faults[0].find(expected) != std::string::npos, faults[0]);
}

TEST_CASE("routines are alike wherever they lie, unless they differ in what they share") {
  ProgramBuilder build({4, 1});
  const TensorId id = build.tensor({"", {64}});
  for (int x = 0; x < 3; ++x) {
    const int in = build.sram(id, {Rect::at({x, 0})});
    build.routine();
    build.transfer(build.host(id), in, {x, 0});
    build.transfer(x == 2 ? in : build.sram(id, {Rect::at({x, 0})}), build.host(id), {x, 0});
  }
  const Program& program = build.program;
  const Chip chip = cs2_with();
  const auto signature = [&](int i) { return signature_of({program, program.routines[i]}, chip); };
  CHECK(signature(0) == signature(1));
  CHECK(signature(0) != signature(2));
  CHECK(time_by_stream(program.routines[2], program, chip) >
        time_by_stream(program.routines[0], program, chip) + 60);
  CHECK(time_by_stream(program, chip).cycles ==
        time_by_stream(program, chip, {.reuse_routines = false}).cycles);
}

TEST_CASE("a product reads halos through a window, and rounds its running sums") {
  // y[i] = sum over j of x[(stride * i + j - 2) / divisor] * w[j], with w streamed in turns of 3.
  Window window{.tap = 1, .offset = -2};
  SUBCASE("strided") { window.stride = 2; }
  SUBCASE("transposed") { window.divisor = 2; }
  const Shape space{11, 5};
  ProgramBuilder build({3, 1});
  const TensorId x = build.tensor({"", {7}, kFloat16, Lifetime::variable});
  const TensorId w = build.tensor({"", {5}, kFloat16, Lifetime::input});
  const TensorId y = build.tensor({"", {11}, kFloat32, Lifetime::variable});
  const Layout work{{0, 0, 3, 1}, {{0, Along::x, 4}, {1, Along::turn, 3}}};
  build.routine({.repeats = {3, 1}});
  const Operand weights{Operand::Kind::indexed, build.port_route({}, true), kFloat16, {1}};
  build.emit(build.port_under({}), {.space = space,
                                    .work = work,
                                    .inputs = {build.memory(build.host(w), {1})},
                                    .outputs = {weights},
                                    .turns_carried = 2});
  const int halos = build.sram(x, work.of_operand(space, {0}, {window}));
  build.emit(Rect::at({}),
             {.opcode = Opcode::contract,
              .space = space,
              .work = work,
              .inputs = {build.memory(halos, {0}, {window}), weights},
              .outputs = {build.memory(build.sram(y, work.of_operand(space, {0})))},
              .sum_format = kFloat16,
              .accumulates = true},
             /*turns=*/2);

  TensorValues values{wobble(7), wobble(5), std::vector<float>(11, 99)};
  run_checked(build.program, values);
  for (int i = 0; i < 11; ++i) {
    float sum = 0;
    for (int j = 0; j < 5; ++j) {
      const int64_t at = window.stride * i + j - 2;
      if (at < 0 || at % window.divisor != 0 || at / window.divisor >= 7) continue;
      sum = round_to(kFloat16, sum + values[x][at / window.divisor] * values[w][j]);
    }
    CHECK(values[y][i] == sum);
  }
}

TEST_CASE("a chain joins the tiles' lookups, and packs each turn into whole wavelets") {
  // Each of two tiles has half of a table, and each turn gives one row of three elements.
  const Shape space{3, 5, 3};
  ProgramBuilder build({2, 1});
  const TensorId ids = build.tensor({"", {3}, kFloat32, Lifetime::variable});
  const TensorId table = build.tensor({"", {5, 3}, kFloat32, Lifetime::variable});
  const TensorId rows = build.tensor({"", {3, 3}, kFloat16, Lifetime::output});
  const Rect both{0, 0, 2, 1};
  const Layout work{both, {{1, Along::x, 3}}};
  const int parts = build.sram(rows, {both}, kFloat32);
  build.routine().routes = {{.sources = Rect::at({}), .path = {{1, 0}}, .readers = {1, 0, 1, 1}}};
  const Instruction lookup{
      .opcode = Opcode::lookup,
      .space = space,
      .work = work,
      .inputs = {build.memory(build.sram(ids, {both})),
                 build.memory(build.sram(table, work.of_operand(space, {1, 2})), {1, 2})},
      .outputs = {build.memory(parts, {0, 2})},
      .index_axis = 1};
  const Operand link{Operand::Kind::packed, 0, kFloat32, {0, 1}};
  const Operand out{Operand::Kind::packed, build.port_route({1, 0}, false), kFloat16, {0, 1}};
  const auto by_row = [&](Opcode opcode, std::vector<Operand> in, const Operand& to, int carried) {
    return Instruction{.opcode = opcode,
                       .space = {3, 3},
                       .work = {both, {{0, Along::turn, 1}}},
                       .inputs = std::move(in),
                       .outputs = {to},
                       .turns_carried = carried};
  };
  build.emit(Rect::at({0, 0}), lookup);
  build.emit(Rect::at({0, 0}), by_row(Opcode::copy, {build.memory(parts)}, link, 1), 3);
  build.emit(Rect::at({1, 0}), lookup);
  build.emit(Rect::at({1, 0}), by_row(Opcode::join, {link, build.memory(parts)}, out, 3));
  build.emit(build.port_under({1, 0}),
             by_row(Opcode::copy, {out}, build.memory(build.host(rows)), 3));

  TensorValues values{{4, 0, 2}, wobble(15, kFloat32)};
  CHECK(run_checked(build.program, values).flit_hops == 9 + 3 * 2);
  for (int i = 0; i < 9; ++i) {
    const auto row = static_cast<int>(values[ids][i / 3]);
    CHECK(values[rows][i] == round_to(kFloat16, values[table][row * 3 + i % 3]));
  }
}

TEST_CASE("a long local loop is counted, and takes what it takes when it is gone through") {
  ProgramBuilder build({1, 1});
  const TensorId id = build.tensor({"", {10}});
  const Operand vector = build.memory(build.sram(id, {Rect::at({})}));
  build.routine();
  build.emit(Rect::at({}), {.space = {10}, .inputs = {vector}, .outputs = {vector}}, 1000);
  Program& program = build.program;
  program.code.instructions.push_back(program.code.instructions[0]);
  program.code.instructions[1].lag = 3;
  Loop& loop = program.routines[0].classes[0].loops[0];
  loop.body = {1, 0};
  const Chip chip = cs2_with();
  const int64_t cycles = time_by_cycle(program, chip).cycles;
  CHECK(time_by_stream(program, chip).cycles == cycles);
  loop.turns = 1'000'000'000'000;
  CHECK(time_by_stream(program, chip).cycles == doctest::Approx(cycles * 1e9).epsilon(0.001));
}

}  // namespace
}  // namespace wafersim::testing
