#include "mapping/tiled/tile_code.h"

#include <algorithm>
#include <utility>

#include "mapping/code/routine_writer.h"

namespace wafersim::tiled {
namespace {

constexpr Rect kCore{0, 0, 1, 1};
constexpr Rect kPort{0, 1, 1, 1};

/// The routes of one direction. Each stream has its own while they last, so that none holds up
/// the main thread.
class RoutePool {
 public:
  RoutePool(const Rect& from, const Rect& to, int64_t most) : from_(from), to_(to), most_(most) {}

  int next(RoutineWriter& writer) {
    if (std::ssize(routes_) < most_) {
      const Point step = to_.first() - from_.first();
      routes_.push_back(writer.add_route({from_, {step}, Rect::at(step)}));
    }
    return routes_[taken_++ % routes_.size()];
  }

 private:
  Rect from_;
  Rect to_;
  int64_t most_;
  std::vector<int> routes_;
  size_t taken_ = 0;
};

int64_t routes_for_stores(const Chip& chip) {
  return std::min<int64_t>(std::ssize(chip.pe.output_queue_words),
                           ceil_div(chip.fabric.colours, 3));
}

/// In a round, the core asks for the next tile, works on the one before, and sends that off. What
/// stays for all the turns comes before the loop, or goes after it.
class TileWriter {
 public:
  TileWriter(const TilePlan& plan, int number, Routine outline, const std::vector<TensorId>& owner,
             const Chip& chip, Assembler& assembler)
      : plan_(plan),
        fusion_(plan.task.fusion),
        number_(number),
        owner_(owner),
        assembler_(assembler),
        writer_(assembler, fusion_.sweep, std::move(outline)),
        before_(writer_.add_phase(1)),
        loop_(writer_.add_phase(plan.turns)),
        after_(writer_.add_phase(1)),
        loads_(kPort, kCore,
               std::min(std::ssize(chip.pe.input_queue_words),
                        chip.fabric.colours - routes_for_stores(chip))),
        stores_(kCore, kPort, routes_for_stores(chip)) {}

  void write() && {
    const int values = static_cast<int>(fusion_.values.size());
    for (int value = 0; value < values; ++value) add_buffers(value);
    for (int value = 0; value < values; ++value) {
      if (fusion_.values[value].is_loaded) load(value);
    }
    for (int member = 0; member < std::ssize(fusion_.members); ++member) {
      compute(plan_.instruction_of(member), buffers_, sums_);
      for (const int value : fusion_.members[member].outputs) {
        if (plan_.holdings[value].is_rounded) compute(plan_.rounding_of(value), sums_, buffers_);
        if (fusion_.values[value].is_stored) store(value);
      }
    }
    std::move(writer_).finish();
  }

 private:
  void add_buffers(int value) {
    const Holding& held = plan_.holdings[value];
    const auto add = [&](Format format, int64_t slots, int64_t slot_bytes) {
      const int id = assembler_.add_scratch(fusion_.values[value].access.tensor, held.layout);
      Buffer& buffer = assembler_.buffer(id);
      buffer.format = format;
      buffer.address = std::exchange(next_address_, next_address_ + slots * slot_bytes);
      buffer.slot_bytes = slot_bytes;
      buffer.slots = slots;
      buffer.first_routine = buffer.last_routine = number_;
      buffer.turns_per_slot = held.period;
      return id;
    };
    buffers_.push_back(add(held.format, held.slots, held.slot_bytes()));
    sums_.push_back(held.is_rounded ? add(kFloat32, 1, held.sums_bytes()) : buffers_.back());
  }

  /// For what comes with the first turn of its period.
  void emit_early(const Rect& tile, Instruction instruction) {
    const bool is_once = instruction.period == plan_.turns;
    if (is_once) instruction.period = 1;
    writer_.emit({is_once ? before_ : loop_}, tile, std::move(instruction));
  }

  /// For what follows the last, which itself is a round behind its loads.
  void emit_late(const Rect& tile, Instruction instruction) {
    const bool is_once = instruction.period == plan_.turns;
    const When when = is_once ? When{after_} : When{loop_, static_cast<int>(instruction.period)};
    if (is_once) instruction.period = 1;
    writer_.emit(when, tile, std::move(instruction));
  }

  void compute(Instruction instruction, const std::vector<int>& inputs,
               const std::vector<int>& outputs) {
    for (Operand& input : instruction.inputs) input.id = inputs[input.id];
    for (Operand& output : instruction.outputs) output.id = outputs[output.id];
    emit_late(kCore, std::move(instruction));
  }

  Operand in_hbm(int value) {
    const TensorId tensor = fusion_.values[value].access.tensor;
    const int id = assembler_.add_host_buffer(tensor, plan_.holdings[value].format);
    assembler_.buffer(id).tensor = owner_[tensor];
    return assembler_.memory(id);
  }

  Operand stream_of(int value, RoutePool& routes) {
    Operand stream = assembler_.memory(buffers_[value]);
    stream.kind = Operand::Kind::packed;
    stream.id = routes.next(writer_);
    return stream;
  }

  Instruction transfer(int value, Operand from, Operand to) const {
    const Holding& held = plan_.holdings[value];
    return {.space = assembler_.buffer(buffers_[value]).shape,
            .work = held.layout,
            .inputs = {std::move(from)},
            .outputs = {std::move(to)},
            .period = held.period};
  }

  void load(int value) {
    const Operand stream = stream_of(value, loads_);
    emit_early(kPort, transfer(value, in_hbm(value), stream));
    emit_early(kCore, transfer(value, stream, assembler_.memory(buffers_[value])));
  }

  void store(int value) {
    const Operand stream = stream_of(value, stores_);
    emit_late(kCore, transfer(value, assembler_.memory(buffers_[value]), stream));
    Instruction write = transfer(value, stream, in_hbm(value));
    if (plan_.holdings[value].gathers) add_to_hbm(write, value);
    // Each chip makes all of it then, but the engines have one copy for them all.
    if (assembler_.program().sweeps[fusion_.sweep].over_shards &&
        !plan_.work.is_split(Along::share)) {
      write.work.splits.push_back({Split::kFirstCopy, Along::share});
    }
    emit_late(kPort, std::move(write));
  }

  /// Has the port walk the frame, so that it knows whose terms it is given.
  void add_to_hbm(Instruction& write, int value) const {
    const Fusion::Value& sums = fusion_.values[value];
    write.space = fusion_.frame;
    write.work = plan_.work;
    std::erase_if(write.work.splits, [&](const Split& split) {
      return split.along == Along::turn && split.period < write.period;
    });
    write.inputs[0].axes = write.outputs[0].axes = sums.access.axes;
    write.combine = plan_.task.primitive_of(sums.sum.value()).combine;
    write.gathers_blocks = true;
  }

  const TilePlan& plan_;
  const Fusion& fusion_;
  int number_;
  const std::vector<TensorId>& owner_;
  Assembler& assembler_;
  RoutineWriter writer_;
  int before_;
  int loop_;
  int after_;
  RoutePool loads_;
  RoutePool stores_;
  std::vector<int> buffers_;  ///< For each value.
  std::vector<int> sums_;     ///< For each value, the buffer that a member writes.
  int64_t next_address_ = 0;
};

}  // namespace

void write_routine(const TilePlan& plan, int number, Routine outline,
                   const std::vector<TensorId>& owner, const Chip& chip, Assembler& assembler) {
  outline.repeats = {static_cast<int>(plan.cores), 1};
  TileWriter(plan, number, std::move(outline), owner, chip, assembler).write();
}

std::vector<SumLevel> sum_order(const TilePlan& plan, int member) {
  const Fusion::Member& own = plan.task.fusion.members[member];
  const Access& output = plan.task.primitive_of(member).outputs[0];
  std::vector<SumLevel> order{{}, {.carries_on = true}};
  for (const Split& split : plan.work.of_operand(plan.task.fusion.frame, own.axes).splits) {
    if (output.varies_along(split.axis)) continue;
    order[split.along == Along::turn ? 1 : 0].cuts.push_back({split.axis, split.block});
  }
  std::erase_if(order, [](const SumLevel& level) { return level.cuts.empty(); });
  return order;
}

}  // namespace wafersim::tiled
