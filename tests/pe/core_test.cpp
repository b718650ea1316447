#include <doctest/doctest.h>

#include "base/chip_file.h"
#include "pe/core/sequencer.h"

namespace wafersim {
namespace {

PeSpec pe_of(std::string_view chip) { return load_chip(Setting::parse(chip, "test")).pe; }

Operand memory(int buffer, Format format, std::vector<int> axes = {0}) {
  return {.id = buffer, .format = format, .axes = std::move(axes)};
}

Operand stream(int route) { return {.kind = Operand::Kind::packed, .id = route, .axes = {0}}; }

Code buffers_at(std::initializer_list<int64_t> addresses) {
  Code code;
  for (const int64_t address : addresses) {
    code.buffers.push_back({.layout = {Rect::at({})}, .address = address, .slot_bytes = 64});
  }
  return code;
}

double elements_per_cycle(const Code& code, const Instruction& instruction, std::string_view chip) {
  const Box block = Box::whole(instruction.space);
  return static_cast<double>(block.size()) / cost_of(code, instruction, pe_of(chip)).arithmetic;
}

// The figures that these are held against were measured on silicon; configs/ names the sources.
TEST_CASE("copies on a CS-3 run at the rate that its SRAM sustains") {
  const auto copy = [](Format format) {
    return Instruction{
        .space = {4096}, .inputs = {memory(0, format)}, .outputs = {memory(1, format)}};
  };
  CHECK(elements_per_cycle({}, copy(kFloat16), "cs3") == doctest::Approx(4.82).epsilon(0.01));
  CHECK(elements_per_cycle({}, copy(kFloat32), "cs3") == doctest::Approx(2.44).epsilon(0.01));
}

TEST_CASE("a float32 axpy on a CS-2 takes 1.23 cycles an element, or 2 if its banks clash") {
  const Instruction axpy{.opcode = Opcode::contract,
                         .space = {1000},
                         .inputs = {memory(0, kFloat32, {}), memory(1, kFloat32)},
                         .outputs = {memory(2, kFloat32)},
                         .accumulates = true};
  CHECK(1 / elements_per_cycle(buffers_at({0, 64, 4100}), axpy, "cs2") ==
        doctest::Approx(1.23).epsilon(0.01));
  CHECK(1 / elements_per_cycle(buffers_at({0, 64, 4096}), axpy, "cs2") == 2);
}

TEST_CASE("a block product fills half the lanes with its float32 sums") {
  const Instruction product{.opcode = Opcode::contract,
                            .space = {32, 32, 32},
                            .inputs = {memory(0, kFloat16, {0, 2}), memory(1, kFloat16, {2, 1})},
                            .outputs = {memory(2, kFloat32, {0, 1})}};
  CHECK(elements_per_cycle({}, product, "cs2") == 2);
  CHECK(elements_per_cycle({}, product, "cs3") == 4);
}

TEST_CASE("16-bit sums use all the lanes, and taps that meet no element are not issued") {
  Instruction product{.opcode = Opcode::contract,
                      .space = {32, 32, 32},
                      .inputs = {memory(0, kFloat16, {0}), memory(1, kFloat16, {2, 1})},
                      .outputs = {memory(2, kFloat32, {0, 1})},
                      .sum_format = kFloat16};
  product.inputs[0].windows = {{.tap = 2}};
  CHECK(elements_per_cycle({}, product, "cs2") == 4);
  product.inputs[0].windows[0].divisor = 2;
  CHECK(elements_per_cycle({}, product, "cs2") == 8);
}

TEST_CASE("a lookup holds each index against the ends of its block, and adds one row for it") {
  const Instruction gather{.opcode = Opcode::lookup,
                           .space = {10, 50, 8},
                           .inputs = {memory(0, kFloat32), memory(1, kFloat16, {1, 2})},
                           .outputs = {memory(2, kFloat32, {0, 2})},
                           .index_axis = 1};
  CHECK(cost_of({}, gather, pe_of("cs2")).arithmetic == 10 * 2 + 10 * 8 / 2);
}

TEST_CASE("the terms of a single sum wait for each other") {
  const Instruction sum{.opcode = Opcode::reduce,
                        .space = {100},
                        .inputs = {memory(0, kFloat32)},
                        .outputs = {memory(1, kFloat32, {})}};
  CHECK(elements_per_cycle({}, sum, "cs3") == 0.5);
}

struct Sequencing {
  int add(const Operand& from, const Operand& to, int lag = 0) {
    code.instructions.push_back({.space = {8}, .inputs = {from}, .outputs = {to}, .lag = lag});
    return loops[0].body.emplace_back(code.instructions.size() - 1);
  }

  PeSpec pe = pe_of("cs2");
  Code code = buffers_at({0, 256, 512});
  std::vector<Loop> loops{1};
};

TEST_CASE_FIXTURE(Sequencing, "a task ends where it needs what a background thread is writing") {
  const int receive = add(stream(0), memory(0, kFloat32));
  add(memory(1, kFloat32), memory(2, kFloat32));
  add(memory(0, kFloat32), memory(1, kFloat32));
  Sequencer sequencer(code, loops, pe, {});
  CHECK(sequencer.issue().value().cost.setup == pe.launch_cycles);
  CHECK(sequencer.issue().value().cost.setup == pe.setup_cycles);
  CHECK_FALSE(sequencer.issue());
  sequencer.retire(receive);
  CHECK(sequencer.issue().value().cost.setup == pe.task_switch_cycles + pe.setup_cycles);
  CHECK(sequencer.finished());
}

TEST_CASE_FIXTURE(Sequencing, "no more streams are open than there are threads or queues") {
  for (int route = 0; route < 3; ++route) add(stream(route), memory(route, kFloat32));
  SUBCASE("threads") { pe.background_threads = 2; }
  SUBCASE("queues") { pe.input_queue_words = {4, 4}; }
  Sequencer sequencer(code, loops, pe, {});
  CHECK(sequencer.issue());
  CHECK(sequencer.issue());
  CHECK_FALSE(sequencer.issue());
  sequencer.retire(1);
  CHECK(sequencer.issue());
}

TEST_CASE_FIXTURE(Sequencing, "an instruction with a lag runs its turns that many rounds late") {
  add(memory(0, kFloat32), memory(1, kFloat32));
  add(memory(1, kFloat32), memory(2, kFloat32), /*lag=*/2);
  loops[0].turns = 3;
  Sequencer sequencer(code, loops, pe, {});
  std::string order;
  while (const auto job = sequencer.issue()) {
    order += static_cast<char>('a' + job->instruction) + std::to_string(job->turn) + " ";
  }
  CHECK(order == "a0 a1 a2 b0 b1 b2 ");
}

}  // namespace
}  // namespace wafersim
