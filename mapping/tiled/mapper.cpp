#include "mapping/tiled/mapper.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "base/units.h"
#include "mapping/does_not_fit.h"
#include "mapping/plan/timetable.h"
#include "mapping/recompute.h"
#include "mapping/tiled/residence.h"
#include "mapping/tiled/tile_code.h"
#include "mapping/tiled/tile_search.h"
#include "sim/memory_use.h"
#include "sim/stream/stream_engine.h"

namespace wafersim::tiled {
namespace {

/// A step's fusions and the lives of its tensors, whatever the size of a micro-batch.
struct Draft {
  Draft(const Dataflow& dataflow, std::optional<Stretches> recomputed, Sharding how,
        const Chip& chip)
      : sharding(how),
        recomputes(recomputed.has_value()),
        schedule(recomputed ? with_recomputation(dataflow, {*recomputed}) : dataflow,
                 how != Sharding::none),
        fusions(fuse(schedule, chip)),
        residence(schedule, fusions) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  int64_t samples_of_a_chip(int chips) const {
    return ceil_div(batch_size_of(schedule.dataflow), chips);
  }
  /// In micro-batches that are as even as can be, and have at most so many samples.
  Sharing sharing(int chips, int64_t most_samples) const {
    const int64_t samples = samples_of_a_chip(chips);
    const int64_t parts = ceil_div(samples, most_samples);
    return {ceil_div(samples, parts), parts, /*panels=*/1, chips, sharding};
  }
  BytesByKind hbm_bytes(const Sharing& shared) const {
    return bytes_at_fullest(residence.blocks(shared), schedule.dataflow.tensors);
  }

  Sharding sharding;
  bool recomputes;
  Schedule schedule;
  std::vector<Fusion> fusions;
  Residence residence;
};

/// The largest micro-batches that fit, or somewhat smaller ones if those pad the batch less.
std::optional<Sharing> sharing_that_fits(const Draft& draft, int chips, const Chip& chip) {
  const auto fits = [&](int64_t samples) {
    return total_of(draft.hbm_bytes(draft.sharing(chips, samples))) <= chip.hbm.bytes;
  };
  const int64_t all = draft.samples_of_a_chip(chips);
  if (fits(all)) return draft.sharing(chips, all);
  if (!fits(1)) return std::nullopt;
  int64_t most = 1;
  for (int64_t too_many = all; too_many - most > 1;) {
    const int64_t middle = (most + too_many) / 2;
    (fits(middle) ? most : too_many) = middle;
  }
  Sharing best = draft.sharing(chips, most);
  for (int64_t samples = most - 1; samples * 2 > most; --samples) {
    const Sharing other = draft.sharing(chips, samples);
    if (other.samples * other.micro_batches < best.samples * best.micro_batches) best = other;
  }
  return best;
}

BytesByKind least_bytes(const std::deque<Draft>& drafts, int chips) {
  BytesByKind least{};
  for (const Draft& draft : drafts) {
    for (const int64_t samples : {int64_t{1}, draft.samples_of_a_chip(chips)}) {
      const BytesByKind bytes = draft.hbm_bytes(draft.sharing(chips, samples));
      if (total_of(least) == 0 || total_of(bytes) < total_of(least)) least = bytes;
    }
  }
  return least;
}

std::string reason_for(const Draft& draft, const Sharing& sharing) {
  if (draft.sharding == Sharding::weights) return "a whole copy of the weights does not fit in HBM";
  if (draft.sharding == Sharding::gradients) return "all the gradients do not fit in HBM at once";
  if (draft.recomputes) return "HBM cannot keep all the activations for the backward pass";
  return sharing.micro_batches > 1 ? "the activations of all of a chip's samples do not fit in HBM"
                                   : "each chip's part of the batch fits in its HBM";
}

class Mapper {
 public:
  Mapper(const Dataflow& dataflow, const Chip& chip, int cores, int chips)
      : dataflow_(dataflow),
        chip_(chip),
        cores_(cores),
        chips_(chips),
        search_(chip),
        trains_(timetable_of(dataflow).first_backward < std::ssize(dataflow.primitives)),
        recomputations_{std::nullopt, Stretches::short_ones, Stretches::long_ones} {
    if (!trains_) recomputations_.resize(1);
  }

  TimedProgram run() {
    for (const Sharding sharding : shardings(chips_)) {
      if (std::optional<TimedProgram> found = fastest_with(sharding)) return *std::move(found);
    }
    throw lack_of_hbm();
  }

 private:
  /// Each needs less memory than the one before, and more of the links.
  std::vector<Sharding> shardings(int chips) const {
    if (chips == 1) return {Sharding::none};
    if (!trains_) return {Sharding::none, Sharding::weights};
    return {Sharding::optimizer, Sharding::gradients, Sharding::weights};
  }

  std::optional<TimedProgram> fastest_with(Sharding sharding) {
    std::optional<TimedProgram> best;
    for (const std::optional<Stretches> recomputed : recomputations_) {
      const Draft draft(dataflow_, recomputed, sharding, chip_);
      const std::optional<Sharing> sharing = sharing_that_fits(draft, chips_, chip_);
      if (!sharing) continue;
      Program program = lower(draft, *sharing);
      StepTiming timing = time_by_stream(program, chip_);
      if (!best || timing.cycles < best->cycles()) best = {std::move(program), std::move(timing)};
      // Larger micro-batches are worth recomputing for only if each has exchanges of its own.
      if (sharding < Sharding::gradients || sharing->micro_batches == 1) break;
    }
    return best;
  }

  Program lower(const Draft& draft, const Sharing& sharing) {
    Dataflow dataflow = draft.schedule.dataflow;
    Assembler assembler(dataflow.tensors, {.execution = Execution::tiled,
                                           .grid = {cores_, 1},
                                           .sharing = sharing,
                                           .recomputes = draft.recomputes,
                                           .reason = reason_for(draft, sharing),
                                           .zones = {{.area = {0, 0, cores_, 1}}},
                                           .sweeps = draft.schedule.sweeps,
                                           .hbm = draft.residence.blocks(sharing)});
    const std::vector<bool> is_cached =
        draft.residence.cached(sharing, chip_.hbm.cache_bytes - rereading_bytes(chip_.hbm));
    std::vector<std::vector<Exchange>> exchanges = draft.residence.exchanges(sharing);
    for (int number = 0; number < std::ssize(draft.fusions); ++number) {
      const Fusion& fusion = draft.fusions[number];
      const Task task(dataflow, fusion, sharing, cores_);
      const TilePlan plan(task, search_.tiling_for(task));
      const BytesMoved traffic = plan.traffic(chip_.hbm, is_cached);
      write_routine(plan, number,
                    {.zones = {0},
                     .layer = task.primitive_of(0).layer,
                     .hbm_share = traffic.in_hbm / traffic.through_ports,
                     .exchanges = std::move(exchanges[number])},
                    draft.schedule.owner, chip_, assembler);
      for (int member = 0; member < std::ssize(fusion.members); ++member) {
        dataflow.primitives[fusion.members[member].primitive].order = sum_order(plan, member);
      }
    }
    Program program = std::move(assembler).finish();
    program.dataflow = std::move(dataflow);
    return program;
  }

  /// Those that share out all they can, on one chip or on several.
  std::deque<Draft> frugal_drafts(int chips) const {
    std::deque<Draft> drafts;
    for (const std::optional<Stretches> recomputed : recomputations_) {
      drafts.emplace_back(dataflow_, recomputed, shardings(chips).back(), chip_);
    }
    return drafts;
  }

  /// 0 if no cluster is large enough.
  int fewest_chips() const {
    if (chips_ >= chip_.cluster.most_chips) return 0;
    const std::deque<Draft> drafts = frugal_drafts(chips_ + 1);
    const auto counts = std::views::iota(chips_ + 1, int{chip_.cluster.most_chips} + 1);
    const auto enough = std::ranges::partition_point(
        counts, [&](int chips) { return total_of(least_bytes(drafts, chips)) > chip_.hbm.bytes; });
    return enough == counts.end() ? 0 : *enough;
  }

  DoesNotFit lack_of_hbm() const {
    const BytesByKind bytes = least_bytes(frugal_drafts(chips_), chips_);
    const auto of = [&](MemoryKind kind) { return format_bytes(bytes[static_cast<int>(kind)]); };
    return {fmt::format("at best a step needs {} of each chip's HBM, which has {}: {} for weights, "
                        "{} for gradients, {} for the optimizer and {} for activations",
                        format_bytes(total_of(bytes)), format_bytes(chip_.hbm.bytes),
                        of(MemoryKind::weights), of(MemoryKind::gradients),
                        of(MemoryKind::optimizer), of(MemoryKind::activations)),
            {.fix = "use a smaller model, or smaller samples",
             .needed_hbm_bytes = total_of(bytes),
             .enough_systems = fewest_chips()}};
  }

  const Dataflow& dataflow_;
  const Chip& chip_;
  int cores_;
  int chips_;
  TileSearch search_;
  bool trains_;
  std::vector<std::optional<Stretches>> recomputations_;
};

}  // namespace

TimedProgram map_onto_cores(const Dataflow& dataflow, const Chip& chip, int cores, int chips) {
  if (chip.fabric.colours < 2) {
    throw DoesNotFit("a core needs 2 colours, to load and to store, and the chip has 1",
                     {.fix = "give the chip more with arch.fabric.colours"});
  }
  return Mapper(dataflow, chip, cores, chips).run();
}

}  // namespace wafersim::tiled
