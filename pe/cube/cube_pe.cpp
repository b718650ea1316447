#include <algorithm>
#include <cmath>
#include <limits>

#include "pe/matrix/matrix_core.h"

namespace wafersim {
namespace {

/// Sizes in fractals: the small matrices of which the cube multiplies two in a cycle.
struct Fractals {
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
};

/// How long products take on one cube, whose three buffers each have their own path to SRAM. A tile
/// takes half of each buffer, so that the next one's factors come in and the last one's results go
/// out while the cube works.
class CubeTime {
 public:
  CubeTime(const MatrixUnitSpec& cube, int operand_bytes)
      : cube_(cube),
        left_bytes_(int64_t{cube.rows} * cube.depth * operand_bytes),
        right_bytes_(int64_t{cube.depth} * cube.cols * operand_bytes),
        result_bytes_(int64_t{cube.rows} * cube.cols * kFloat32.bytes()) {}

  /// With the best tile of results whose sides are powers of two, or the whole side.
  double cycles(int64_t products, const Fractals& whole) const {
    const int64_t most_m = std::min(whole.m, cube_.operand_buffer_bytes / 2 / left_bytes_);
    const int64_t most_n = std::min(whole.n, cube_.operand_buffer_bytes / 2 / right_bytes_);
    const int64_t most_results = cube_.result_buffer_bytes / 2 / result_bytes_;
    double best = std::numeric_limits<double>::infinity();
    for (int64_t m = 1; m < 2 * most_m; m *= 2) {
      for (int64_t n = 1; n < 2 * most_n; n *= 2) {
        const Fractals tile{std::min(m, most_m), std::min(n, most_n)};
        if (tile.m * tile.n > most_results) break;
        best = std::min(best, cycles(products, whole, tile));
      }
    }
    return std::ceil(best);
  }

 private:
  /// The busiest of the cube and its paths, between the first factors and the last results.
  double cycles(int64_t products, const Fractals& whole, const Fractals& tile) const {
    const auto [m, n, k] = whole;
    const int64_t lefts = m * k * passes(tile.m * k * left_bytes_, ceil_div(n, tile.n));
    // Tiles go along n first, so the right factor stays only if all of it fits.
    const int64_t rights = k * n * passes(k * n * right_bytes_, ceil_div(m, tile.m));
    const double busiest = std::max({static_cast<double>(m * n * k), moving(lefts * left_bytes_),
                                     moving(rights * right_bytes_), moving(m * n * result_bytes_)});
    return moving(std::max(tile.m * left_bytes_, tile.n * right_bytes_)) +
           static_cast<double>(products) * busiest + moving(tile.m * tile.n * result_bytes_);
  }

  /// A factor comes in again for each tile that uses it, unless it can stay.
  int64_t passes(int64_t bytes_to_keep, int64_t uses) const {
    return bytes_to_keep <= cube_.operand_buffer_bytes / 2 ? 1 : uses;
  }

  double moving(int64_t bytes) const {
    return static_cast<double>(bytes) / cube_.buffer_bytes_per_cycle;
  }

  const MatrixUnitSpec& cube_;
  // Of a fractal.
  int64_t left_bytes_;
  int64_t right_bytes_;
  int64_t result_bytes_;
};

/// An Ascend's core. A cube takes one pair of fractals in each cycle, so there is nothing to step.
class CubePe final : public MatrixCore {
  double matrix_cycles(const ProductShape& shape, const MatrixUnitSpec& cubes,
                       UnitTiming /*timing*/) const override {
    // img2col lays the taps side by side along k, each with its channels padded.
    Fractals whole{ceil_div(shape.m, cubes.rows), ceil_div(shape.n, cubes.cols),
                   shape.taps * ceil_div(shape.k, cubes.depth)};
    // Several cubes take different products, or else different rows.
    whole.m = ceil_div(whole.m, std::max<int64_t>(cubes.count / shape.batch, 1));
    return CubeTime(cubes, shape.operand_bytes).cycles(ceil_div(shape.batch, cubes.count), whole);
  }
};

}  // namespace

const PeModel& cube_pe() {
  static const CubePe model;
  return model;
}

}  // namespace wafersim
