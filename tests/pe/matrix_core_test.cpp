#include <doctest/doctest.h>

#include <random>

#include "base/chip_file.h"
#include "pe/core/activity.h"
#include "pe/core/cost.h"
#include "pe/systolic/array.h"
#include "tests/support/pick.h"

namespace wafersim {
namespace {

using testing::pick;

PeSpec core_of(std::string_view chip, std::string_view changes = "{}") {
  return load_chip(Setting::parse(chip, "test"), Setting::parse(changes, "test")).pe;
}

Operand factor(std::vector<int> axes, Format format = kBFloat16) {
  return {.format = format, .axes = std::move(axes)};
}

Instruction contraction(Shape space, Operand left, Operand right, std::vector<int> kept) {
  return {.opcode = Opcode::contract,
          .space = std::move(space),
          .inputs = {std::move(left), std::move(right)},
          .outputs = {factor(std::move(kept), kFloat32)}};
}

Instruction gemm(int64_t m, int64_t n, int64_t k, Format format = kBFloat16, int64_t batch = 1) {
  return contraction({batch, m, n, k}, factor({0, 1, 3}, format), factor({0, 3, 2}, format),
                     {0, 1, 2});
}

/// Along one axis. The space is places, filters, taps and channels.
Instruction convolution(int64_t places, int64_t filters, int64_t taps, int64_t channels) {
  Operand image = factor({0, 3});
  image.windows = {{.axis = 0, .tap = 2}};
  return contraction({places, filters, taps, channels}, image, factor({2, 3, 1}), {0, 1});
}

/// The functions, one after another, on a tensor to which a row of biases is added first.
Instruction biased(Shape space, Format format, const std::vector<Function>& functions = {}) {
  Expression expression{.steps = {{Function::input, format},
                                  {Function::input, format, {}, 1},
                                  {Function::add, format, {0, 1}}}};
  for (const Function function : functions) {
    const int last = static_cast<int>(expression.steps.size()) - 1;
    expression.steps.push_back({function, format, {last, last}});
  }
  return {.opcode = Opcode::map,
          .space = std::move(space),
          .inputs = {factor({0, 1}, format), factor({1}, format)},
          .outputs = {factor({0, 1}, format)},
          .expression = expression};
}

double cycles(const Instruction& instruction, const PeSpec& pe,
              UnitTiming timing = UnitTiming::counted) {
  return cost_of({}, instruction, pe, timing).arithmetic;
}

MatrixUnitSpec random_array() {
  return {.count = 1,
          .rows = pick(1, 9),
          .cols = pick(1, 9),
          .operand_bits = 32,
          .takes_every_product = true,
          .stationary = Stationary(pick(0, 2)),
          .double_buffered = pick(0, 1) == 1};
}

/// Reads as 0 beyond its edges, and drops what is written there.
class Matrix {
 public:
  Matrix(int64_t height, int64_t width) : rows(height), cols(width), values_(height * width) {}

  static Matrix random(int64_t height, int64_t width, std::mt19937& bits) {
    Matrix matrix(height, width);
    for (float& value : matrix.values_) value = std::normal_distribution<float>()(bits);
    return matrix;
  }

  float get(int64_t row, int64_t col) const {
    return has(row, col) ? values_[row * cols + col] : 0;
  }
  void set(int64_t row, int64_t col, float value) {
    if (has(row, col)) values_[row * cols + col] = value;
  }

  Matrix transposed() const {
    Matrix other(cols, rows);
    for (int64_t i = 0; i < rows * cols; ++i) other.set(i % cols, i / cols, values_[i]);
    return other;
  }

  bool operator==(const Matrix&) const = default;

  int64_t rows;
  int64_t cols;

 private:
  bool has(int64_t row, int64_t col) const { return row < rows && col < cols; }

  std::vector<float> values_;
};

/// Terms in ascending order, as every engine sums within a block.
Matrix plain_product(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows, b.cols);
  for (int64_t i = 0; i < a.rows * b.cols; ++i) {
    float sum = 0;
    for (int64_t k = 0; k < a.cols; ++k) sum += a.get(i / b.cols, k) * b.get(k, i % b.cols);
    product.set(i / b.cols, i % b.cols, sum);
  }
  return product;
}

/// Feeds an array with a product whose right factor, or whose result, is stationary.
class Feeder final : public ArrayData {
 public:
  Feeder(Matrix a, Matrix b, const MatrixUnitSpec& array)
      : product(a.rows, b.cols),
        a_(std::move(a)),
        b_(std::move(b)),
        array_(array),
        sums_stay_(array.stationary == Stationary::outputs),
        down_(ceil_div(sums_stay_ ? a_.rows : a_.cols, array.rows)),
        folds_{down_ * ceil_div(b_.cols, array.cols), sums_stay_ ? a_.cols : a_.rows} {}

  int64_t run() { return run_array(folds_, array_, this); }

  float held(int64_t fold, int row, int col) override {
    return sums_stay_ ? 0 : b_.get(y(fold, row), x(fold, col));
  }
  float from_west(int64_t fold, int64_t step, int row) override {
    return sums_stay_ ? a_.get(y(fold, row), step) : a_.get(step, y(fold, row));
  }
  float from_north(int64_t fold, int64_t step, int col) override {
    return (sums_stay_ ? b_ : product).get(step, x(fold, col));
  }
  void to_south(int64_t fold, int64_t step_or_row, int col, float sum) override {
    product.set(sums_stay_ ? y(fold, step_or_row) : step_or_row, x(fold, col), sum);
  }

  Matrix product;

 private:
  int64_t y(int64_t fold, int64_t row) const { return fold % down_ * array_.rows + row; }
  int64_t x(int64_t fold, int64_t col) const { return fold / down_ * array_.cols + col; }

  Matrix a_;
  Matrix b_;
  MatrixUnitSpec array_;
  bool sums_stay_;
  int64_t down_;
  Folds folds_;
};

TEST_CASE("a systolic array gives a plain loop's bits, in the cycles that are counted for it") {
  CHECK(rc::check([] {
    PeSpec pe = core_of("systolic");
    pe.matrix = random_array();
    const int m = pick(1, 24), n = pick(1, 24), k = pick(1, 24);
    std::mt19937 bits(pick(0, 1 << 30));
    const Matrix a = Matrix::random(m, k, bits), b = Matrix::random(k, n, bits);

    const bool inputs_stay = pe.matrix.stationary == Stationary::inputs;
    Feeder feeder(inputs_stay ? b.transposed() : a, inputs_stay ? a.transposed() : b, pe.matrix);
    RC_ASSERT(double(feeder.run()) == cycles(gemm(m, n, k), pe));
    RC_ASSERT((inputs_stay ? feeder.product.transposed() : feeder.product) == plain_product(a, b));
  }));
}

TEST_CASE("stepping and counting agree, however many arrays share whatever product") {
  const PeSpec tpu = core_of("tpu-v3", "{pe: {lanes: 2, sublanes: 1, lane_granule: 2}}");
  CHECK(rc::check([&] {
    PeSpec pe = tpu;
    pe.matrix = random_array();
    pe.matrix.count = pick(1, 4);
    pe.matrix.cols *= pick(1, 9);
    pe.matrix.takes_every_product = pick(0, 1) == 1;
    const Instruction product =
        pick(0, 1) == 1 ? gemm(pick(1, 60), pick(1, 60), pick(1, 60), kBFloat16, pick(1, 3))
                        : convolution(pick(1, 60), pick(1, 60), pick(1, 5), pick(1, 20));
    RC_ASSERT(cycles(product, pe, UnitTiming::stepped) == cycles(product, pe));
  }));
}

TEST_CASE("no product beats the peak, and a large one comes close to it") {
  for (const auto& [chip, tera_flops] :
       {std::pair{"tpu-v2", 45.9}, {"tpu-v3", 123.0}, {"tpu-v4", 275.0}, {"ascend-910", 262.0}}) {
    CAPTURE(chip);
    const Chip whole = load_chip(Setting::parse(chip, "test"));
    const double peak = products_per_cycle(kBFloat16, kBFloat16, kFloat32, whole.pe);
    CHECK(2 * peak * whole.fabric.width * whole.clock_hz / 1e12 ==
          doctest::Approx(tera_flops).epsilon(0.005));
    CHECK(0x1p33 / cycles(gemm(2048, 2048, 2048), whole.pe) > 0.99 * peak);
    CHECK(rc::check([&] {
      const Format format = pick(0, 1) == 1 ? kBFloat16 : kFloat32;
      const auto side = [] { return pick(1, 1 << pick(0, 10)); };
      const Instruction product = gemm(side(), side(), side(), format, side());
      RC_ASSERT(double(element_count(product.space)) / cycles(product, whole.pe) <=
                products_per_cycle(format, format, kFloat32, whole.pe));
    }));
  }
}

// A fold of 128 x 128 is loaded in 128 cycles, and its last sum leaves 254 after its last step.
constexpr int kFillAndDrain = 128 + 254;

TEST_CASE("a second register hides the loading of weights, if enough rows flow by") {
  const PeSpec hidden = core_of("tpu-v2", "{pe: {takes_every_product: true}}");
  const PeSpec plain = core_of("systolic");
  CHECK(cycles(gemm(1000, 256, 256), hidden) == 4 * 1000 + kFillAndDrain);
  CHECK(cycles(gemm(1000, 256, 256), plain) == 4 * (1000 + kFillAndDrain));
  CHECK(cycles(gemm(8, 256, 256), hidden) == 3 * 128 + 8 + kFillAndDrain);
}

TEST_CASE("arrays share the folds, or else the rows, and padding costs as much as work") {
  const PeSpec v4 = core_of("tpu-v4");
  CHECK(cycles(gemm(4096, 256, 256), v4) == 4096 + kFillAndDrain);
  CHECK(cycles(gemm(4096, 128, 128), v4) == 1024 + kFillAndDrain);
  CHECK(cycles(gemm(4096, 128, 129), v4) == 2048 + kFillAndDrain);
  CHECK(cycles(gemm(512, 512, 64, kBFloat16, 16), v4) ==
        cycles(gemm(512, 512, 128, kBFloat16, 16), v4));
}

TEST_CASE("a compiler makes the stationary factor whichever is better") {
  const PeSpec v2 = core_of("tpu-v2");
  CHECK(cycles(gemm(4096, 32, 1024), v2) == cycles(gemm(32, 4096, 1024), v2));
  const PeSpec plain = core_of("systolic");
  CHECK(cycles(gemm(4096, 32, 1024), plain) < cycles(gemm(32, 4096, 1024), plain));
}

TEST_CASE("a convolution's taps share a fold only if they fit whole, and a cube pads each") {
  const PeSpec v2 = core_of("tpu-v2");
  CHECK(cycles(convolution(4096, 128, 9, 128), v2) == 9 * 4096 + kFillAndDrain);
  CHECK(cycles(convolution(4096, 128, 9, 65), v2) == 9 * 4096 + kFillAndDrain);
  CHECK(cycles(convolution(4096, 128, 49, 3), v2) == 2 * 4096 + kFillAndDrain);
  CHECK(cycles(convolution(4096, 128, 9, 65), core_of("systolic")) == 5 * (4096 + kFillAndDrain));
  const PeSpec ascend = core_of("ascend-910");
  CHECK(cycles(convolution(4096, 64, 49, 3), ascend) == cycles(gemm(4096, 64, 49 * 16), ascend));
}

TEST_CASE("a cube pads to fractals, and waits when its buffers cannot keep up") {
  const PeSpec ascend = core_of("ascend-910");
  CHECK(cycles(gemm(241, 241, 241), ascend) == cycles(gemm(256, 256, 256), ascend));
  CHECK(cycles(gemm(256, 256, 256), ascend) == doctest::Approx(16 * 16 * 16).epsilon(0.02));
  // Each fractal of 512 bytes serves one cycle's work, and takes two to come in.
  CHECK(cycles(gemm(4096, 16, 256), ascend) == doctest::Approx(2 * 256 * 16).epsilon(0.02));
  // Each result of 1024 bytes is one cycle's work, and takes four to leave.
  CHECK(cycles(gemm(1024, 1024, 16), ascend) == doctest::Approx(4 * 64 * 64).epsilon(0.02));
  const PeSpec cramped = core_of("ascend-910", "{pe: {result_buffer_bytes: 2048}}");
  CHECK(cycles(gemm(2048, 2048, 2048), cramped) > 1.9 * cycles(gemm(2048, 2048, 2048), ascend));
}

TEST_CASE("the vector unit takes what a matrix unit cannot do, or does badly") {
  const PeSpec v3 = core_of("tpu-v3");
  // Its two ALUs multiply and add one register of 1024 in a cycle.
  CHECK(cycles(gemm(256, 256, 256, kFloat32), v3) == 256 * 256 * 256 / 1024);
  Operand image = factor({0, 2});
  image.windows = {{.axis = 0, .tap = 1}};
  const Instruction depthwise = contraction({4096, 9, 128}, image, factor({1, 2}), {0, 2});
  CHECK(cycles(depthwise, v3) == 4096 * 9 * 128 / 1024);
  CHECK(cycles(gemm(1, 1, 1), v3) < 20);
  CHECK(cycles(gemm(1, 1, 1), core_of("systolic")) == 1 + kFillAndDrain);
}

TEST_CASE("a plain array leaves sums of squares to the lanes, which do not beat its peak") {
  const Instruction squares = contraction({4096, 128}, factor({0, 1}), factor({0, 1}), {1});
  CHECK(cycles(squares, core_of("systolic")) == 4096 * 128 / 1024);
  CHECK(cycles(squares, core_of("systolic", "{pe: {array_rows: 2, array_cols: 2}}")) ==
        4096 * 128 / 4);
}

TEST_CASE("an expression stays in registers, whose rows are padded") {
  const PeSpec v3 = core_of("tpu-v3");
  const std::vector squares(7, Function::multiply);
  CHECK(cycles(biased({800, 128}, kFloat32, squares), v3) == 100 * 8 / 2);
  CHECK(cycles(biased({800, 129}, kFloat32, squares), v3) == 200 * 8 / 2);
  CHECK(cycles(biased({800, 128}, kBFloat16, squares), v3) == 100 * 8 / 2);
  CHECK(cycles(biased({800, 128}, kFloat32, {Function::tanh}), v3) ==
        100 * (1 + v3.transcendental_operations) / 2.0);
  // With one operation, loading and storing take longer.
  CHECK(cycles(biased({800, 128}, kFloat32), v3) == 101);

  const PeSpec ascend = core_of("ascend-910");
  CHECK(cycles(biased({800, 128}, kFloat16), ascend) == 800);
  CHECK(cycles(biased({800, 128}, kFloat32), ascend) == 1600);
}

TEST_CASE("a sum along the lanes pays for crossing them, and a lookup only for its rows") {
  const PeSpec v3 = core_of("tpu-v3");
  const auto sum_keeping = [](int axis) {
    return Instruction{.opcode = Opcode::reduce,
                       .space = {1024, 1024},
                       .inputs = {factor({0, 1})},
                       .outputs = {factor({axis})}};
  };
  CHECK(cycles(sum_keeping(1), v3) == 512);
  CHECK(cycles(sum_keeping(0), v3) == 512 + 128 * v3.vector.lane_reduction_cycles);

  const auto gather = [](int64_t vocabulary) {
    return Instruction{.opcode = Opcode::lookup,
                       .space = {100, vocabulary, 4096},
                       .inputs = {factor({0}, kFloat32), factor({1, 2})},
                       .outputs = {factor({0, 2})},
                       .index_axis = 1};
  };
  CHECK(cycles(gather(1000), v3) == doctest::Approx(100 * 4 / 2.0).epsilon(0.01));
  CHECK(cycles(gather(1000), v3) == cycles(gather(2000), v3));
}

TEST_CASE("a factor stays in a cube only if it leaves half of its buffer to the next") {
  const PeSpec ascend = core_of("ascend-910");
  const auto bytes_beyond_one_pass = [&](int64_t k) {
    constexpr int64_t kM = 4096, kN = 64;
    const auto once = static_cast<double>(2 * (kM * k + k * kN) + 4 * kM * kN);
    return activity_of({}, gemm(kM, kN, k), ascend).sram_bytes - once;
  };
  // The right factor then takes 32 of the 64 KiB.
  CHECK(bytes_beyond_one_pass(256) == 0);
  CHECK(bytes_beyond_one_pass(256 + 16) > 0);
}

}  // namespace
}  // namespace wafersim
