#include "mapping/pipeline/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "mapping/code/code_space.h"
#include "mapping/pipeline/lowering.h"

namespace wafersim {
namespace {

enum Axis : uint8_t { kColumns, kBands, kSamples, kWidth, kHeight, kRecomputes };

/// The last stages have few micro-batches in flight, and may keep their activations.
constexpr std::array kPercentsRecomputed{0, 100, 83, 66};

/// 1, 2, 3 and so on, in steps that grow.
std::vector<int> counts_up_to(int most) {
  std::vector<int> counts;
  for (int count = 1; count <= most; count += std::max(count / 4, 1)) counts.push_back(count);
  return counts;
}

/// The batch, three quarters of it, a half, and so on: two steps halve it.
std::vector<int64_t> micro_batch_sizes(int64_t batch) {
  std::vector<int64_t> sizes;
  for (const int64_t size : halvings(batch))
    sizes.insert(sizes.end(), {size, ceil_div(3 * size, 4)});
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

int place_of(double value, const std::vector<int>& ascending) {
  const auto found = std::ranges::lower_bound(ascending, value);
  return static_cast<int>(std::min(found, ascending.end() - 1) - ascending.begin());
}

/// What a stage takes on a rectangle.
struct Load {
  std::map<int, double> cycles;  ///< By sweep; for one micro-batch in those over the samples.
  int64_t bytes = 0;

  double total_cycles() const {
    double total = 0;
    for (const auto& [sweep, part] : cycles) total += sweep % 2 == 1 ? part : 0;
    return total;
  }
};

struct PipelinePlan {
  std::vector<Stage> stages;
  Floor floor;
  Sharing sharing;
};

class PipelineCandidates final : public Candidates {
 public:
  explicit PipelineCandidates(const MappingTask& task)
      : task_(task),
        variants_(task, Execution::pipeline),
        batch_(batch_size_of(task.dataflow)),
        counts_(counts_up_to(static_cast<int>(task.dataflow.layers.size()))),
        samples_(micro_batch_sizes(batch_)),
        widths_(halvings(task.most_tiles.width)),
        heights_(halvings(task.most_tiles.height)) {
    for (const Tensor& tensor : task.dataflow.tensors)
      trains_ |= tensor.kind == MemoryKind::gradients;
  }

  Cell size() const override {
    const auto length = [](const auto& list) { return static_cast<int>(list.size()); };
    return {length(counts_), length(counts_),  length(samples_),
            length(widths_), length(heights_), trains_ ? length(kPercentsRecomputed) : 1};
  }

  /// Strips that take whole batches, or squarer stages that take parts, with and without
  /// recomputing.
  std::vector<Cell> starts() const override {
    constexpr double kLayersInStage = 8;
    const double stages = static_cast<double>(task_.dataflow.layers.size()) / kLayersInStage;
    if (stages <= 1) return {{0, 0, 0, 0, 0, 0}};
    const auto at_most = [&](double count, int64_t room) {
      return place_of(std::min(count, std::floor(static_cast<double>(room) / 2)), counts_);
    };
    // With this many micro-batches for each stage, filling and draining take a small share.
    constexpr double kMicroBatchesPerStage = 4;
    const auto squares = [&](double side, int recomputes) {
      const auto smaller = static_cast<int>(2 * std::log2(side * side * kMicroBatchesPerStage));
      return Cell{at_most(side, widths_[0]),
                  at_most(side, heights_[0]),
                  std::min(smaller, static_cast<int>(samples_.size()) - 1),
                  0,
                  0,
                  recomputes};
    };
    std::vector<Cell> cells{{at_most(stages, widths_[0]), 0, 0, 0, 0, 0},
                            squares(std::sqrt(stages), 0)};
    if (trains_) cells.push_back(squares(std::min(std::sqrt(stages), 3.0), 1));
    return cells;
  }

  /// The products on every lane of the cell's PEs, and the rounds in which a pipeline fills.
  double least_cycles(const Cell& cell) override {
    const auto pes = static_cast<double>(widths_[cell[kWidth]] * heights_[cell[kHeight]]);
    const auto micro_batches = static_cast<double>(ceil_div(batch_, samples_[cell[kSamples]]));
    const int stages = counts_[cell[kColumns]] * counts_[cell[kBands]];
    const Groundwork& groundwork = variants_.groundwork(recomputing_of(cell));
    const double lanes = task_.chip.pe.lanes / (groundwork.narrow_sums ? 1.0 : 2.0);
    return groundwork.products / (lanes * pes) * (trains_ ? 1 + (stages - 1) / micro_batches : 1);
  }

  std::optional<Estimate> estimate(const Cell& cell, SramBudget budget) override {
    Probe& probe = variants_.probe(recomputing_of(cell), budget);
    const std::optional<PipelinePlan> plan = plan_of(cell, probe);
    if (!plan) return std::nullopt;
    Estimate estimate{.pes = plan->floor.size().area()};
    std::map<int, std::pair<double, double>> sweeps;  // The slowest stage, and all together.
    for (int stage = 0; stage < plan->floor.stages(); ++stage) {
      const Load load = load_of(*plan, stage, plan->floor.area_of(stage).width, probe);
      estimate.bytes = std::max(estimate.bytes, load.bytes);
      for (const auto& [sweep, cycles] : load.cycles) {
        sweeps[sweep] = {std::max(sweeps[sweep].first, cycles), sweeps[sweep].second + cycles};
      }
    }
    const auto micro_batches = static_cast<double>(plan->sharing.micro_batches);
    for (const auto& [sweep, cycles] : sweeps) {
      const auto [slowest, all] = cycles;
      // Without gradients to wait for, the next step fills the pipeline as this one leaves it.
      estimate.cycles +=
          sweep % 2 == 0 ? slowest : (micro_batches - 1) * slowest + (trains_ ? all : slowest);
    }
    // Fewer stages than were asked for will do only where no more are to be had.
    constexpr double kReluctance = 1e3;
    estimate.cycles *=
        std::pow(kReluctance, std::max(task_.options.least_stages - plan->floor.stages(), 0));
    return estimate;
  }

  Program build(const Cell& cell, SramBudget budget) override {
    Probe& probe = variants_.probe(recomputing_of(cell), budget);
    PipelinePlan plan = plan_of(cell, probe).value();
    const auto time_of = [&](int column, int width) {
      double slowest = 0;
      for (int stage = 0; stage < plan.floor.stages(); ++stage) {
        if (plan.floor.column_of(stage) != column) continue;
        const Load load = load_of(plan, stage, width, probe);
        if (load.bytes > budget.bytes) return std::numeric_limits<double>::infinity();
        slowest = std::max(slowest, load.total_cycles());
      }
      return slowest;
    };
    if (plan.floor.widths.size() > 1 && !budget.is_frugal) {
      balance_widths(plan.floor.widths, static_cast<int>(widths_[cell[kWidth]]), time_of);
    }
    Program program = lower_to_pipeline(plan.stages, plan.floor, plan.sharing, probe, task_.chip);
    program.recomputes = program.dataflow.primitives.size() > task_.dataflow.primitives.size();
    return program;
  }

  std::optional<DoesNotFit> hopeless() const override {
    const Dataflow& dataflow = task_.dataflow;
    std::vector<int64_t> by_layer(dataflow.layers.size());
    for (const Tensor& tensor : dataflow.tensors) {
      if (tensor.lifetime == Lifetime::variable) by_layer[tensor.layer] += tensor.bytes();
    }
    const PeSpec& pe = task_.chip.pe;
    const int64_t total = std::accumulate(by_layer.begin(), by_layer.end(), int64_t{0});
    const int64_t share = ceil_div(total, task_.most_tiles.area());
    if (share <= pe.sram_bytes) return std::nullopt;
    const std::string& layer =
        dataflow.layers[std::ranges::max_element(by_layer) - by_layer.begin()];
    return DoesNotFit(
        fmt::format(
            "a pipeline needs more than {} bytes of SRAM on every PE for the weights and the "
            "optimizer's state alone, most of them of layer {}, and a PE has {}",
            pe.runtime_bytes + share, layer, pe.sram_bytes),
        {layer, pe.runtime_bytes + share, pe.sram_bytes, "use run.execution: weight_streaming"});
  }

 private:
  static Recomputing recomputing_of(const Cell& cell) {
    return cell[kRecomputes] == 0
               ? Recomputing()
               : Recomputation{.percent = kPercentsRecomputed[cell[kRecomputes]]};
  }

  std::optional<PipelinePlan> plan_of(const Cell& cell, Probe& probe) const {
    const int columns = counts_[cell[kColumns]];
    const int bands = counts_[cell[kBands]];
    const auto width = static_cast<int>(widths_[cell[kWidth]]);
    const auto height = static_cast<int>(heights_[cell[kHeight]]);
    if (columns > width || bands > height) return std::nullopt;
    const int64_t micro_batches = ceil_div(batch_, samples_[cell[kSamples]]);
    PipelinePlan plan{.floor = {bands, height / bands, std::vector<int>(columns)},
                      .sharing = {ceil_div(batch_, micro_batches), micro_batches}};
    const StageCutter cutter(probe, {{0, 0, width / columns, height / bands}, plan.sharing.samples},
                             plan.sharing);
    if (plan.floor.stages() > std::max(cutter.most_stages(), 1)) return std::nullopt;
    plan.stages = cutter.cut(plan.floor.stages());

    std::vector<double> work(columns, 1);
    for (int stage = 0; stage < plan.floor.stages(); ++stage) {
      double& most = work[plan.floor.column_of(stage)];
      most = std::max(most, plan.stages[stage].work);
    }
    plan.floor.widths = in_proportion(work, width);
    for (int& each : plan.floor.widths) {
      const Grain roomy{{0, 0, each, plan.floor.band_height}, plan.sharing.samples};
      each = used_part(roomy, probe.groundwork()).width;
    }
    return plan;
  }

  Load load_of(const PipelinePlan& plan, int number, int width, Probe& probe) const {
    const Groundwork& groundwork = probe.groundwork();
    const Stage& stage = plan.stages[number];
    const Grain grain{{0, 0, width, plan.floor.band_height}, plan.sharing.samples};
    Load load{.bytes = task_.chip.pe.runtime_bytes};
    std::vector<int64_t> scratch;
    CodeSpace code(groundwork.first_layer_alike);
    for (const int id : stage.primitives) {
      const Effort& effort = probe.effort(id, grain, plan.sharing);
      load.cycles[groundwork.timetable.sweep[id]] += effort.cycles;
      const Primitive& primitive = groundwork.dataflow.primitives[id];
      code.add(primitive.layer, effort.operations, primitive.expression);
      scratch.push_back(effort.scratch_bytes);
    }

    std::vector<Stay> stays;
    for (const Stage::Guest& guest : stage.guests) {
      const Tensor& tensor = groundwork.dataflow.tensors[guest.stay.tensor];
      Stay& stay = stays.emplace_back(guest.stay);
      const int sweep = groundwork.timetable.sweep[stage.primitives[stay.first]];
      stay.copies = std::min<int64_t>(guest.rounds, plan.sharing.micro_batches);
      // Sums over several micro-batches are float32 until the last.
      if (!tensor.batched && plan.sharing.micro_batches > 1 && sweep % 2 == 1) {
        stay.copies = kFloat32.bytes() / tensor.format.bytes();
      }
      if (guest.arrives) {
        const int64_t bytes = tensor.bytes() / batch_ * grain.samples;
        const auto wavelets = static_cast<double>(bytes) / kWaveletBytes / grain.area.height;
        // It takes the sender's time too, as what this stage sends takes its own.
        load.cycles[sweep] += 2 * (wavelets + cycles_to_launch(grain.area, task_.chip) +
                                   width * cycles_per_link(task_.chip));
      }
      if (guest.lasts || stay.copies > 1)
        stay = {stay.tensor, 0, static_cast<int>(scratch.size()) - 1, stay.copies};
    }
    load.bytes += code.operations() * task_.chip.pe.instruction_bytes +
                  peak_of(stays, scratch, grain, groundwork);
    return load;
  }

  MappingTask task_;
  Variants variants_;
  int64_t batch_;
  std::vector<int> counts_;
  std::vector<int64_t> samples_;
  std::vector<int64_t> widths_;
  std::vector<int64_t> heights_;
  bool trains_ = false;
};

}  // namespace

std::unique_ptr<Candidates> pipeline_candidates(const MappingTask& task) {
  return std::make_unique<PipelineCandidates>(task);
}

}  // namespace wafersim
