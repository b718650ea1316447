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

struct CubeWork {
  double cycles = std::numeric_limits<double>::infinity();
  int64_t bytes_of_each = 0;  ///< What one product moves between the buffers and SRAM.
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
  CubeWork work(int64_t products, const Fractals& whole) const {
    const int64_t most_m = std::min(whole.m, cube_.operand_buffer_bytes / 2 / left_bytes_);
    const int64_t most_n = std::min(whole.n, cube_.operand_buffer_bytes / 2 / right_bytes_);
    const int64_t most_results = cube_.result_buffer_bytes / 2 / result_bytes_;
    CubeWork best;
    for (int64_t m = 1; m < 2 * most_m; m *= 2) {
      for (int64_t n = 1; n < 2 * most_n; n *= 2) {
        const Fractals tile{std::min(m, most_m), std::min(n, most_n)};
        if (tile.m * tile.n > most_results) break;
        best = std::ranges::min(best, work(products, whole, tile), {}, &CubeWork::cycles);
      }
    }
    return best;
  }

 private:
  /// The busiest of the cube and its paths, between the first factors and the last results.
  CubeWork work(int64_t products, const Fractals& whole, const Fractals& tile) const {
    const auto [m, n, k] = whole;
    const int64_t lefts = m * k * passes(tile.m * k * left_bytes_, ceil_div(n, tile.n));
    // Tiles go along n first, so the right factor stays only if all of it fits.
    const int64_t rights = k * n * passes(k * n * right_bytes_, ceil_div(m, tile.m));
    const double busiest = std::max({static_cast<double>(m * n * k), moving(lefts * left_bytes_),
                                     moving(rights * right_bytes_), moving(m * n * result_bytes_)});
    return {moving(std::max(tile.m * left_bytes_, tile.n * right_bytes_)) +
                static_cast<double>(products) * busiest + moving(tile.m * tile.n * result_bytes_),
            lefts * left_bytes_ + rights * right_bytes_ + m * n * result_bytes_};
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

/// Several cubes take different products, or else different rows.
int64_t cubes_per_product(const ProductShape& shape, const MatrixUnitSpec& cubes) {
  return std::max<int64_t>(cubes.count / shape.batch, 1);
}

CubeWork work_of_a_cube(const ProductShape& shape, const MatrixUnitSpec& cubes) {
  // img2col lays the taps side by side along k, each with its channels padded.
  const Fractals whole{ceil_div(ceil_div(shape.m, cubes.rows), cubes_per_product(shape, cubes)),
                       ceil_div(shape.n, cubes.cols), shape.taps * ceil_div(shape.k, cubes.depth)};
  return CubeTime(cubes, shape.operand_bytes).work(ceil_div(shape.batch, cubes.count), whole);
}

/// An Ascend's core. A cube takes one pair of fractals in each cycle, so there is nothing to step.
class CubePe final : public MatrixCore {
  double matrix_cycles(const ProductShape& shape, const MatrixUnitSpec& cubes,
                       UnitTiming /*timing*/) const override {
    return std::ceil(work_of_a_cube(shape, cubes).cycles);
  }

  double matrix_bytes(const ProductShape& shape, const MatrixUnitSpec& cubes) const override {
    return static_cast<double>(shape.batch * cubes_per_product(shape, cubes) *
                               work_of_a_cube(shape, cubes).bytes_of_each);
  }
};

}  // namespace

const PeModel& cube_pe() {
  static const CubePe model;
  return model;
}

}  // namespace wafersim
