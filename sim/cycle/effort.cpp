#include "sim/cycle/effort.h"

#include <functional>
#include <numeric>

#include "pe/core/cost.h"
#include "sim/memory_use.h"

namespace wafersim {
namespace {

// What each thing costs beside a hop.
constexpr double kFabric = 1000;  ///< Setting up the kernel and the mesh for a cell.
constexpr double kCore = 60;
constexpr double kJob = 25;
constexpr double kStreamElement = 3;
constexpr double kElement = 0.5;
constexpr double kSramByte = 0.125;
constexpr double kArrayCell = 0.002;  ///< For each cycle that a systolic array is stepped.

double effort_of_job(const Program& program, const Routine& routine, const Instruction& job,
                     const Chip& chip) {
  const Cost cost = cost_of(program.code, job, chip.pe);
  const Shape block = job.work.block_shape(job.space);
  const double elements =
      job.gathers_blocks
          ? static_cast<double>(cost.stream_elements)
          : std::accumulate(block.begin(), block.end(), static_cast<double>(job.turns_carried),
                            std::multiplies<>());
  const Operand* out = job.stream_out();
  const int64_t links = out == nullptr ? 0 : routine.routes[out->id].links();
  return kJob + kElement * elements + kStreamElement * static_cast<double>(cost.stream_elements) +
         static_cast<double>(cost.wavelets_out) * static_cast<double>(links);
}

double effort_of_cell(const Program& program, const Routine& routine, const Chip& chip) {
  const bool has_fabric = !routine.routes.empty();
  double effort = has_fabric ? kFabric + static_cast<double>(routine.bounds().area()) : 0;
  for (const TileClass& tiles : routine.classes) {
    double tile = has_fabric ? kCore : 0;
    for (const Loop& loop : tiles.loops) {
      for (const int id : loop.body) {
        const Instruction& job = program.code.instructions[id];
        tile += effort_of_job(program, routine, job, chip) *
                static_cast<double>(job.runs_in(loop.turns));
      }
    }
    effort += tile * static_cast<double>(tiles.area.area());
  }
  return effort;
}

/// An array is stepped at most once for each product, however often that runs.
double effort_of_arrays(const Code& code, const PeSpec& pe) {
  if (pe.kind != PeKind::systolic) return 0;
  double cycles = 0;
  for (const Instruction& instruction : code.instructions) {
    if (instruction.opcode == Opcode::contract) cycles += cost_of(code, instruction, pe).arithmetic;
  }
  return kArrayCell * cycles * pe.matrix.rows * pe.matrix.cols;
}

}  // namespace

double cycle_engine_effort(const Program& program, const Chip& chip) {
  double effort = effort_of_arrays(program.code, chip.pe);
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    effort += effort_of_cell(program, routine, chip) *
              static_cast<double>(routine.repeats.area() * program.shares_of(sweep));
  });
  const std::vector<int64_t> ends = highest_addresses(program);
  for (size_t i = 0; i < ends.size(); ++i) {
    const Zone& zone = program.zones[i];
    effort += kSramByte * static_cast<double>(ends[i] - zone.code_bytes) *
              static_cast<double>(zone.area.area() * program.sharing.replicas());
  }
  return effort;
}

}  // namespace wafersim
