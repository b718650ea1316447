#include "mapping/pipeline/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "mapping/pipeline/equal_stages.h"
#include "mapping/pipeline/lowering.h"
#include "mapping/pipeline/strips.h"

namespace wafersim {
namespace {

enum Axis : uint8_t { kColumns, kBands, kSamples, kWidth, kHeight, kRecomputes };

/// From the most memory to the most work.
constexpr std::array<Recomputing, 5> kRecomputings{
    std::nullopt, Recomputation{.percent = 0}, Recomputation{.percent = 15},
    Recomputation{.percent = 45}, Recomputation{.percent = 100}};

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

/// Micro-batches of about so many samples, whose lines or tokens fill the rows best.
Sharing sharing_near(int64_t samples, int rows, const Groundwork& groundwork) {
  constexpr double kNear = 1.2;
  const int64_t batch = batch_size_of(groundwork.dataflow);
  const auto sharing_of = [&](int64_t most) {
    const int64_t micro_batches = ceil_div(batch, most);
    return Sharing{ceil_div(batch, micro_batches), micro_batches};
  };
  Sharing best = sharing_of(samples);
  if (samples == batch || samples > rows) return best;

  std::map<TensorId, int64_t> counts;
  for (TensorId id = 0; id < std::ssize(groundwork.dataflow.tensors); ++id) {
    if (groundwork.dataflow.tensors[id].batched && !groundwork.timetable.uses[id].empty())
      ++counts[groundwork.first_tensor_alike[id]];
  }
  const auto bytes_through_a_pe = [&](const Sharing& sharing) {
    const Grain column{{0, 0, 1, rows}, sharing.samples};
    double bytes = 0;
    for (const auto& [kind, count] : counts)
      bytes +=
          static_cast<double>(count) * static_cast<double>(bytes_at_home(kind, column, groundwork));
    return bytes * static_cast<double>(sharing.micro_batches);
  };
  double least = bytes_through_a_pe(best);
  const auto wanted = static_cast<double>(samples);
  for (auto size = static_cast<int64_t>(std::ceil(wanted / kNear)); size <= rows; ++size) {
    size = rows / (rows / size);  // As many as have that number of rows each.
    if (static_cast<double>(size) > wanted * kNear) break;
    const double bytes = bytes_through_a_pe(sharing_of(size));
    if (bytes < least) std::tie(least, best) = std::pair(bytes, sharing_of(size));
  }
  return best;
}

/// Gives each column of stages room for the one with the most work.
void share_out_width(PipelinePlan& plan, int width, const Groundwork& groundwork) {
  std::vector<double> work(plan.floor.widths.size(), 1);
  for (int stage = 0; stage < plan.floor.stages(); ++stage) {
    double& most = work[plan.floor.column_of(stage)];
    most = std::max(most, plan.stages[stage].work);
  }
  // Time falls in stairs, so a column that loses a few tiles may lose far more speed.
  constexpr double kAlike = 1.1;
  if (std::ranges::max(work) < kAlike * std::ranges::min(work)) std::ranges::fill(work, 1);
  plan.floor.widths = in_proportion(work, width);
  for (int& each : plan.floor.widths) each = used_part(plan.grain_of(each), groundwork).width;
}

struct WeighedPlan {
  PipelinePlan plan;
  std::vector<Load> loads;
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
            length(widths_), length(heights_), trains_ ? length(kRecomputings) : 1};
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
    if (trains_) cells.push_back(squares(std::min(std::sqrt(stages), 3.0), 3));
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
    const std::optional<WeighedPlan> weighed = plan_of(cell, probe, budget);
    if (!weighed) return std::nullopt;
    const auto& [plan, loads] = *weighed;
    Estimate estimate{.pes = plan.floor.size().area(), .bytes = most_bytes(loads)};
    std::map<int, std::pair<double, double>> sweeps;  // The slowest stage, and all together.
    for (const Load& load : loads) {
      for (const auto& [sweep, cycles] : load.cycles) {
        sweeps[sweep] = {std::max(sweeps[sweep].first, cycles), sweeps[sweep].second + cycles};
      }
    }
    const auto micro_batches = static_cast<double>(plan.sharing.micro_batches);
    for (const auto& [sweep, cycles] : sweeps) {
      const auto [slowest, all] = cycles;
      // Without gradients to wait for, the next step fills the pipeline as this one leaves it.
      estimate.cycles +=
          sweep % 2 == 0 ? slowest : (micro_batches - 1) * slowest + (trains_ ? all : slowest);
    }
    // Fewer stages than were asked for will do only where no more are to be had.
    constexpr double kReluctance = 1e3;
    estimate.cycles *=
        std::pow(kReluctance, std::max(task_.options.least_stages - plan.floor.stages(), 0));
    return estimate;
  }

  Program build(const Cell& cell, SramBudget budget) override {
    Probe& probe = variants_.probe(recomputing_of(cell), budget);
    PipelinePlan plan = plan_of(cell, probe, budget).value().plan;
    if (plan.floor.widths.size() > 1 && !budget.is_frugal)
      refine(plan, static_cast<int>(widths_[cell[kWidth]]), probe, budget);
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
  static Recomputing recomputing_of(const Cell& cell) { return kRecomputings[cell[kRecomputes]]; }

  std::optional<WeighedPlan> plan_of(const Cell& cell, Probe& probe, SramBudget budget) const {
    const int columns = counts_[cell[kColumns]];
    const int bands = counts_[cell[kBands]];
    const auto width = static_cast<int>(widths_[cell[kWidth]]);
    const auto height = static_cast<int>(heights_[cell[kHeight]]);
    if (columns > width || bands > height) return std::nullopt;
    const PipelinePlan outline{
        .floor = {bands, height / bands, std::vector<int>(columns)},
        .sharing = sharing_near(samples_[cell[kSamples]], height / bands, probe.groundwork())};
    const Grain usual = outline.grain_of(width / columns);
    const LayerChain chain(probe, usual, outline.sharing, task_.chip);
    if (outline.floor.stages() > chain.links()) return std::nullopt;
    const auto weigh = [&](const Cuts& cuts) {
      WeighedPlan weighed{outline};
      weighed.plan.stages = chain.stages_of(cuts);
      share_out_width(weighed.plan, width, probe.groundwork());
      weighed.loads = loads_of(weighed.plan, probe, task_.chip);
      return weighed;
    };
    // In a single band, each stage has a width of its own to make up for an uneven cut.
    if (bands == 1) return weigh(chain.even_cuts(columns));

    const Cuts fastest = fastest_cuts(chain, outline.floor.stages());
    WeighedPlan weighed = weigh(fastest);
    constexpr double kWithinReach = 1.5;
    const int64_t bytes = most_bytes(weighed.loads);
    if (bytes <= budget.bytes ||
        static_cast<double>(bytes) > kWithinReach * static_cast<double>(budget.bytes)) {
      return weighed;
    }
    const Burdens burdens(chain, probe, usual, outline.sharing, task_.chip.pe);
    std::vector<int64_t> spare;
    for (const Load& load : weighed.loads) spare.push_back(budget.bytes - load.bytes);
    const std::optional<Cuts> fitting = cuts_that_fit(chain, burdens, fastest, spare);
    return fitting ? weigh(*fitting) : weighed;
  }

  /// What is too slow to do for every candidate.
  void refine(PipelinePlan& plan, int total_width, Probe& probe, SramBudget budget) const {
    if (!trains_ && plan.floor.bands == 1) {
      std::optional<PipelinePlan> strips = in_fastest_strips(plan, total_width, probe, task_.chip);
      if (strips && strips->floor.stages() >= task_.options.least_stages &&
          most_bytes(loads_of(*strips, probe, task_.chip)) <= budget.bytes) {
        plan = *std::move(strips);
        return;
      }
    }
    balance_widths(plan.floor.widths, total_width, [&](int column, int width) {
      double slowest = 0;
      for (int stage = 0; stage < plan.floor.stages(); ++stage) {
        if (plan.floor.column_of(stage) != column) continue;
        const Load load = load_of(plan, stage, width, probe, task_.chip);
        if (load.bytes > budget.bytes) return std::numeric_limits<double>::infinity();
        slowest = std::max(slowest, load.cycles_over_samples());
      }
      return slowest;
    });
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
