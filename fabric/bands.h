#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "base/geometry.h"
#include "base/thread_pool.h"
#include "fabric/clock.h"
#include "fabric/parallelism.h"

namespace wafersim {

/// A grid cut into bands of whole rows, which host threads run side by side.
///
/// A `Band` is made from its rectangle, has a `tick` like that of Clocked, tells by `load` how many
/// things that tick handled, and learns of its neighbour by `join_south`. It may reach a neighbour
/// only through BandWires, where nothing shows before the next cycle. So a band may run a cycle as
/// soon as its neighbours have run the one before, and no such order can change a result.
template <typename Band>
class Bands {
 public:
  /// `usual_rows` is the height of a band, unless `parallelism` gives one.
  Bands(Size grid, int usual_rows, const Parallelism& parallelism, auto&... band_arguments)
      : band_rows_(parallelism.band_rows.value_or(usual_rows)),
        count_((grid.height + band_rows_ - 1) / band_rows_),
        least_shared_load_(parallelism.least_shared_load),
        wishes_(count_),
        pool_(std::min(parallelism.threads, count_)) {
    for (int row = 0; row < grid.height; row += band_rows_) {
      const Rect tiles{0, row, grid.width, std::min(band_rows_, grid.height - row)};
      bands_.emplace_back(tiles, band_arguments...);
    }
    for (int south = 1; south < count_; ++south) bands_[south - 1].join_south(bands_[south]);
  }

  /// Ticks every band for at least one cycle, and at most `most_cycles`. Returns the first later
  /// cycle that any asks for: a band must thus ask for those in which what it has sent arrives.
  ///
  /// Each thread's share of the bands loses one at either end in every further cycle, for want of
  /// its neighbour. The triangles that this leaves around the cuts are filled in afterwards.
  Cycle run(Cycle now, int most_cycles) {
    const int shares =
        is_worth_sharing() ? std::min(kSharesPerThread * pool_.threads(), count_) : 1;
    const int cycles = std::min(most_cycles, std::max(1, count_ / shares / 2));
    const auto cut = [&](int share) { return share * count_ / shares; };
    pool_.for_each(shares, [&](int share) {
      sweep(now, cycles, {cut(share), share > 0 ? 1 : 0},
            {cut(share + 1), share + 1 < shares ? -1 : 0});
    });
    pool_.for_each(cycles > 1 ? shares - 1 : 0, [&](int share) {
      sweep(now, cycles, {cut(share + 1), -1}, {cut(share + 1), 1});
    });
    return std::ranges::min(wishes_);
  }

  Band& of_row(int row) { return bands_[row / band_rows_]; }
  /// Visits those that have any of an area's tiles, or of their neighbours.
  void for_each_near(const Rect& area, auto visit) {
    const int last = std::min((area.last().y + 1) / band_rows_, count_ - 1);
    for (int band = std::max(area.y - 1, 0) / band_rows_; band <= last; ++band) visit(bands_[band]);
  }
  /// From north to south.
  auto begin() const { return bands_.begin(); }
  auto end() const { return bands_.end(); }

 private:
  /// Work moves over a grid in waves, so a thread that ends early should find more.
  static constexpr int kSharesPerThread = 2;

  /// One end of a range of bands, which moves from cycle to cycle.
  struct Edge {
    int band;
    int drift;

    int after(int cycles) const { return band + drift * cycles; }
  };

  /// Goes south along diagonals in space and time, so that a band runs all its cycles while it is
  /// in the host's cache. Cycle by cycle, a wafer's busy tiles would each come from memory anew.
  void sweep(Cycle now, int cycles, Edge begin, Edge end) {
    for (int diagonal = begin.band; diagonal < end.after(cycles - 1) + cycles - 1; ++diagonal) {
      for (int step = 0; step < cycles; ++step) {
        const int band = diagonal - step;
        if (band < begin.after(step) || band >= end.after(step)) continue;
        wishes_[band] = bands_[band].tick(now + step);
      }
    }
  }

  bool is_worth_sharing() const {
    if (pool_.threads() == 1) return false;
    int64_t total = 0;
    int most = 0;
    for (const Band& band : bands_) {
      total += band.load();
      most = std::max(most, band.load());
    }
    return total - most >= least_shared_load_;
  }

  int band_rows_;
  int count_;
  int least_shared_load_;
  std::deque<Band> bands_;
  std::vector<Cycle> wishes_;
  ThreadPool pool_;
};

}  // namespace wafersim
