#include "sim/events/events.h"

#include <utility>

#include "pe/core/activity.h"
#include "pe/core/cost.h"
#include "sim/conductor/launch_cost.h"

namespace wafersim {
namespace {

class EventCounter {
 public:
  EventCounter(const Program& program, const Chip& chip)
      : program_(program), chip_(chip), layers_(program.dataflow.layers.size()) {}

  std::vector<PerEvent> count(const StepTiming& step) && {
    program_.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
      add_routine(routine, sweep, step.routines[&routine - program_.routines.data()]);
    });
    for (const Sweep& sweep : program_.sweeps) {
      for (const int id : sweep.store) add_store_job(program_.dataflow.primitives[id]);
    }
    if (program_.has_hbm()) add_feed();
    return std::move(layers_);
  }

 private:
  int systems() const { return program_.sharing.systems; }

  void add_routine(const Routine& routine, const Sweep& sweep, const RoutineTiming& cell) {
    PerEvent& events = layers_[routine.layer];
    const auto cells = static_cast<double>(routine.repeats.area() * launches_of(sweep, program_));
    events[Event::hop] += cells * static_cast<double>(cell.flit_hops);
    for (const TileClass& tiles : routine.classes) {
      const double copies = cells * static_cast<double>(tiles.area.area());
      for (const Loop& loop : tiles.loops) {
        for (const int id : loop.body) {
          const Instruction& instruction = program_.code.instructions[id];
          const double runs = copies * static_cast<double>(instruction.runs_in(loop.turns));
          program_.is_host_port(tiles) ? add_port(instruction, routine, runs, events)
                                       : add_pe(instruction, runs, events);
        }
      }
    }
    // However the chips are joined, each sends all of a tensor but its own shard.
    for (const Exchange& exchange : routine.exchanges) {
      const int64_t times = exchange.in_each_launch ? program_.micro_batches_of(sweep) : 1;
      events[Event::cluster_byte] += static_cast<double>(exchange.bytes * times) * (systems() - 1);
    }
  }

  void add_pe(const Instruction& instruction, double runs, PerEvent& events) const {
    const Activity activity = activity_of(program_.code, instruction, chip_.pe);
    const auto add = [&](const ByWidth& operations, Event narrow, Event wide) {
      events[narrow] += runs * operations.narrow;
      events[wide] += runs * operations.wide;
    };
    add(activity.adds, Event::add16, Event::add32);
    add(activity.multiplies, Event::multiply16, Event::multiply32);
    add(activity.matrix_products, Event::matrix16, Event::matrix32);
    events[Event::sram_byte] += runs * activity.sram_bytes;
  }

  void add_port(const Instruction& instruction, const Routine& routine, double runs,
                PerEvent& events) const {
    const Cost cost = cost_of(program_.code, instruction, host_port_spec());
    const double bytes =
        runs * static_cast<double>((cost.wavelets_in + cost.wavelets_out) * kWaveletBytes);
    if (program_.has_hbm()) {
      events[Event::hbm_byte] += bytes * routine.hbm_share;
      if (chip_.hbm.cache_bytes > 0) events[Event::cache_byte] += bytes;
      return;
    }
    events[Event::host_byte] += bytes;
    // One system's stream comes from the store, and passes each node of the tree to all of them.
    if (program_.execution != Execution::weight_streaming) return;
    events[Event::store_byte] += bytes / systems();
    events[Event::cluster_byte] += bytes / systems() * tree_nodes(systems());
  }

  void add_store_job(const Primitive& primitive) {
    layers_[primitive.layer][Event::store_byte] += store_bytes_of(primitive, program_.dataflow);
  }

  void add_feed() {
    for (const Tensor& tensor : program_.dataflow.tensors) {
      if (tensor.lifetime != Lifetime::input && tensor.lifetime != Lifetime::output) continue;
      const double bytes = fed_bytes(tensor, systems()) * systems();
      layers_[tensor.layer][Event::host_byte] += bytes;
      layers_[tensor.layer][Event::hbm_byte] += bytes;
    }
  }

  const Program& program_;
  const Chip& chip_;
  std::vector<PerEvent> layers_;
};

}  // namespace

std::vector<PerEvent> count_events(const Program& program, const Chip& chip,
                                   const StepTiming& step) {
  return EventCounter(program, chip).count(step);
}

}  // namespace wafersim
