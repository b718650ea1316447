#include "mapping/tiled/tile_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <ranges>
#include <utility>
#include <vector>

#include "base/units.h"
#include "mapping/does_not_fit.h"
#include "sim/binary.h"

namespace wafersim::tiled {
namespace {

constexpr double kUnusable = std::numeric_limits<double>::infinity();
/// Terms in a tile, where the search starts with those cut.
constexpr int64_t kShortSum = 256;

/// All that a tiling's estimate depends on.
std::string traits_of(const Task& task) {
  binary::Writer write;
  write(task.extents, task.fusion.inner_axes, task.share.splits, task.fusion.values.size());
  for (const Fusion::Value& value : task.fusion.values) {
    const Tensor& tensor = task.tensor_of(value);
    write(tensor.shape, tensor.format, value.access.axes, value.access.windows, value.is_loaded,
          value.is_stored);
  }
  for (const Fusion::Member& member : task.fusion.members) {
    const Primitive& primitive = task.dataflow.primitives[member.primitive];
    write(member.axes, member.inputs, member.outputs, primitive.kind, primitive.index_axis,
          primitive.sum_format, primitive.expression.steps.size());
    for (const Step& step : primitive.expression.steps) write(step.function, step.format);
  }
  return std::move(write).take();
}

std::vector<int> prime_factors(int number) {
  std::vector<int> factors;
  for (int factor = 2; number > 1; ++factor) {
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  }
  return factors;
}

/// Shares out the cores, halves the tile until it fits, and then climbs by small changes.
class Climb {
 public:
  Climb(const Task& task, const Chip& chip)
      : task_(task), chip_(chip), factors_(prime_factors(task.share.area.width)) {
    std::vector<bool> is_tap(task.extents.size());
    for (const Fusion::Value& value : task.fusion.values) {
      for (const Window& window : value.access.windows) {
        if (window.tap != Window::kNoTap) is_tap[window.tap] = true;
        sliding_axes_.push_back(value.access.axes[window.axis]);
      }
    }
    for (const int axis : all_axes(task.extents)) {
      if (!is_tap[axis] && task.extents[axis] > 1) axes_.push_back(axis);
    }
  }

  Tiling run() {
    const Tiling whole = trimmed({Shape(task_.extents.size(), 1), task_.extents});
    Tiling reversed = whole;
    reversed.from_first_axis = true;
    const Tiling shared = on_all_cores(whole);
    Tilings ends;
    for (const Tiling& start : {shared, with_short_sums(shared), whole, reversed}) {
      if (const Tiling small = shrunk(start); fits(small)) ends.push_back(improved(small));
      // The others are for when the cores have taken an axis that the turns need.
      if (ends.size() == 2) break;
    }
    if (ends.empty()) throw does_not_fit();
    return std::ranges::min(ends, {}, [&](const Tiling& end) { return rating(end).cycles; });
  }

 private:
  struct Rating {
    double cycles = kUnusable;
    int64_t bytes = 0;
  };
  using Tilings = std::vector<Tiling>;

  int64_t part_of_core(const Tiling& tiling, int axis) const {
    return ceil_div(task_.extents[axis], tiling.cores[axis]);
  }

  /// Limits are powers of two, and no larger than they need be.
  Tiling trimmed(Tiling tiling) const {
    for (const int axis : all_axes(task_.extents)) {
      const auto limit =
          static_cast<uint64_t>(std::min(tiling.limits[axis], part_of_core(tiling, axis)));
      tiling.limits[axis] = static_cast<int64_t>(std::bit_ceil(limit));
    }
    return tiling;
  }

  /// A layout has no halo on an axis that it cuts twice, and what follows a product needs its sums
  /// whole.
  bool is_possible(const Tiling& tiling) const {
    const auto is_shared = [&](int axis) { return tiling.cores[axis] > 1; };
    const auto is_cut_twice = [&](int axis) {
      return is_shared(axis) && tiling.limits[axis] < part_of_core(tiling, axis);
    };
    return std::ranges::none_of(sliding_axes_, is_cut_twice) &&
           (task_.fusion.members.size() == 1 ||
            std::ranges::none_of(task_.fusion.inner_axes, is_shared));
  }

  const Rating& rating(const Tiling& tiling) {
    const auto [entry, is_new] = ratings_.try_emplace(tiling);
    if (is_new && is_possible(tiling)) {
      const TilePlan plan(task_, tiling);
      entry->second = {plan.estimated_cycles(chip_), plan.sram_bytes()};
      least_bytes_ = std::min(least_bytes_, entry->second.bytes);
    }
    return entry->second;
  }

  bool fits(const Tiling& tiling) {
    return is_possible(tiling) && rating(tiling).bytes <= chip_.pe.sram_bytes;
  }

  /// Moves to the choice with the lowest score, if that is below `to_beat`.
  template <typename Score>
  bool take_best(Tiling& tiling, const Tilings& choices, double to_beat, Score score) {
    const Tiling* best = nullptr;
    for (const Tiling& choice : choices) {
      const Rating& rated = rating(choice);
      if (rated.cycles == kUnusable || score(rated) >= to_beat) continue;
      to_beat = score(rated);
      best = &choice;
    }
    if (best != nullptr) tiling = *best;
    return best != nullptr;
  }

  /// With so many times the cores on any one axis.
  Tilings spread(const Tiling& tiling, int factor) const {
    Tilings choices;
    for (const int axis : axes_) {
      if (part_of_core(tiling, axis) == 1) continue;
      Tiling choice = tiling;
      choice.cores[axis] *= factor;
      choices.push_back(trimmed(std::move(choice)));
    }
    return choices;
  }

  Tilings halved(const Tiling& tiling) const {
    Tilings choices;
    for (const int axis : axes_) {
      if (tiling.limits[axis] > 1) choices.emplace_back(tiling).limits[axis] /= 2;
    }
    return choices;
  }

  Tiling on_all_cores(Tiling tiling) {
    for (const int factor : factors_) {
      take_best(tiling, spread(tiling, factor), rating(tiling).cycles,
                [](const Rating& rated) { return rated.cycles; });
    }
    return tiling;
  }

  /// No small change leads from tiles that keep an operand to those that keep their sums.
  Tiling with_short_sums(Tiling tiling) const {
    int64_t terms = kShortSum;
    for (const int axis : std::views::reverse(task_.fusion.inner_axes)) {
      if (std::ranges::count(axes_, axis) == 0) continue;
      terms /= tiling.limits[axis] = std::min(tiling.limits[axis], terms);
    }
    return tiling;
  }

  Tiling shrunk(Tiling tiling) {
    const auto score = [](const Rating& rated) {
      return rated.cycles * static_cast<double>(rated.bytes);
    };
    while (!fits(tiling) && take_best(tiling, halved(tiling), kUnusable, score)) continue;
    return tiling;
  }

  Tilings neighbours(const Tiling& tiling) const {
    Tilings all = halved(tiling);
    const auto add = [&](const Tilings& more) { all.insert(all.end(), more.begin(), more.end()); };
    all.emplace_back(tiling).from_first_axis ^= true;
    for (const int axis : axes_) {
      if (tiling.limits[axis] >= part_of_core(tiling, axis)) continue;
      Tiling doubled = tiling;
      doubled.limits[axis] *= 2;
      all.push_back(doubled);
      add(halved(doubled));
    }
    const int64_t idle = task_.share.area.width / element_count(tiling.cores);
    for (size_t i = 0; i < factors_.size(); ++i) {
      const int factor = factors_[i];
      if (i > 0 && factors_[i - 1] == factor) continue;
      if (idle % factor == 0) add(spread(tiling, factor));
      for (const int axis : axes_) {
        if (tiling.cores[axis] % factor != 0) continue;
        Tiling fewer = tiling;
        fewer.cores[axis] /= factor;
        add(spread(fewer, factor));
        fewer.limits[axis] *= factor;
        add(spread(fewer, factor));
      }
    }
    return all;
  }

  Tiling improved(Tiling tiling) {
    const auto score = [&](const Rating& rated) {
      return rated.bytes <= chip_.pe.sram_bytes ? rated.cycles : kUnusable;
    };
    while (take_best(tiling, neighbours(tiling), rating(tiling).cycles, score)) continue;
    return tiling;
  }

  DoesNotFit does_not_fit() const {
    const std::string& layer = task_.dataflow.layers[task_.primitive_of(0).layer];
    return {fmt::format("the smallest tiles of layer {} need {} of a core's buffer, which has {}",
                        layer, format_bytes(least_bytes_), format_bytes(chip_.pe.sram_bytes)),
            {.layer = layer,
             .needed_bytes = least_bytes_,
             .available_bytes = chip_.pe.sram_bytes,
             .fix = "use smaller windows, or a larger arch.pe.sram_bytes"}};
  }

  const Task& task_;
  const Chip& chip_;
  std::vector<int> factors_;  ///< Of the number of cores.
  std::vector<int> axes_;     ///< Those that may be cut.
  std::vector<int> sliding_axes_;
  std::map<Tiling, Rating> ratings_;
  int64_t least_bytes_ = std::numeric_limits<int64_t>::max();
};

}  // namespace

const Tiling& TileSearch::tiling_for(const Task& task) {
  std::string traits = traits_of(task);
  const auto known = found_.find(traits);
  if (known != found_.end()) return known->second;
  return found_.emplace(std::move(traits), Climb(task, chip_).run()).first->second;
}

}  // namespace wafersim::tiled
