#include "pe/core/cost.h"

#include <algorithm>

#include "pe/core/block_work.h"
#include "pe/core/pe_model.h"

namespace wafersim {
namespace {

/// The core is in order, so a step holds it until its result can be used.
double prologue_cycles(const Instruction& instruction, const PeSpec& pe) {
  double cycles = 0;
  for (const ScalarStep step : instruction.prologue) {
    switch (step) {
      case ScalarStep::load: cycles += pe.load_cycles; break;
      case ScalarStep::integer: cycles += pe.dependent_cycles; break;
      case ScalarStep::descriptor: cycles += pe.issue_cycles; break;
    }
  }
  return cycles;
}

}  // namespace

const PeModel& model_of(const PeSpec& pe) {
  switch (pe.kind) {
    case PeKind::systolic: return systolic_pe();
    case PeKind::cube: return cube_pe();
    case PeKind::dataflow: break;
  }
  return dataflow_pe();
}

Cost cost_of(const Code& code, const Instruction& instruction, const PeSpec& pe,
             UnitTiming timing) {
  const Box block = padded_block(instruction);
  const int64_t turns = instruction.turns_carried;
  Cost cost{.setup = prologue_cycles(instruction, pe)};
  // A host port has no lanes to run short of.
  if (pe.lanes > 0) {
    cost.arithmetic = model_of(pe).datapath_cycles(code, instruction, block, pe, timing) *
                      static_cast<double>(turns);
  }
  const auto count = [&](const Operand* stream, int64_t& wavelets) {
    if (stream == nullptr) return;
    const int64_t elements = elements_taken(instruction, *stream, block);
    cost.stream_elements = elements * turns;
    wavelets = ceil_div(elements, stream->per_wavelet()) * turns;
  };
  count(instruction.stream_in(), cost.wavelets_in);
  count(instruction.stream_out(), cost.wavelets_out);
  if (instruction.in_background()) {
    cost.setup += pe.launch_cycles;
  } else {
    cost.setup += pe.setup_cycles + (operation_count(instruction) - 1) * pe.issue_cycles;
    cost.dispatch = static_cast<double>(cost.wavelets_in) * pe.data_task_cycles;
  }
  return cost;
}

double products_per_cycle(Format a, Format b, Format sums, const PeSpec& pe) {
  return model_of(pe).peak_products(a, b, sums, pe);
}

int operation_count(const Instruction& instruction) {
  const auto count = std::ranges::count_if(instruction.expression.steps, is_operation);
  return std::max(1, static_cast<int>(count));
}

const PeSpec& host_port_spec() {
  // More than a port can have colours.
  constexpr int kStreams = 64;
  static const PeSpec port{.background_threads = kStreams,
                           .input_queue_words = std::vector<int>(kStreams),
                           .output_queue_words = std::vector<int>(kStreams)};
  return port;
}

}  // namespace wafersim
