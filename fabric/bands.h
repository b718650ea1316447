#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "base/geometry.h"
#include "base/thread_pool.h"
#include "fabric/clock.h"

namespace wafersim {

/// A grid cut into bands of whole rows, which do each cycle's work side by side on host threads.
///
/// A `Band` is made from its rectangle, has a `tick` like that of Clocked, and learns of its
/// neighbour by `join_south`. It may reach a neighbour only through a DelayLine. Nothing that it
/// does then shows before the next cycle, so neither the cuts nor the threads can change a result.
template <typename Band>
class Bands {
 public:
  Bands(Size grid, int band_rows, int threads, const auto&... band_arguments)
      : wishes_((grid.height + band_rows - 1) / band_rows),
        pool_(std::min(threads, static_cast<int>(wishes_.size()))) {
    for (int row = 0; row < grid.height; row += band_rows) {
      const Rect tiles{0, row, grid.width, std::min(band_rows, grid.height - row)};
      bands_.emplace_back(tiles, band_arguments...);
    }
    for (size_t south = 1; south < bands_.size(); ++south) {
      bands_[south - 1].join_south(bands_[south]);
    }
  }

  /// Ticks every band, and returns the first cycle that any of them asks for. A band must thus ask
  /// for the cycles in which what it has sent arrives.
  Cycle tick(Cycle now) {
    pool_.for_each(static_cast<int>(bands_.size()),
                   [&](int band) { wishes_[band] = bands_[band].tick(now); });
    return std::ranges::min(wishes_);
  }

  /// From north to south.
  auto begin() const { return bands_.begin(); }
  auto end() const { return bands_.end(); }

 private:
  std::deque<Band> bands_;
  std::vector<Cycle> wishes_;
  ThreadPool pool_;
};

}  // namespace wafersim
