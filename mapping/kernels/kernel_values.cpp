#include <algorithm>
#include <limits>
#include <random>
#include <utility>

#include "mapping/kernels/kernel_code.h"

namespace wafersim {
namespace {

/// Whole numbers from -3 to 3.
float draw(std::mt19937_64& random) { return static_cast<float>(random() % 7) - 3; }

/// Rows whose sum over any run of them is as small as a single one, being the steps between random
/// levels. So even bfloat16 holds every partial sum of a whole wafer exactly.
std::vector<float> telescoping_rows(int64_t rows, int64_t width, std::mt19937_64& random) {
  std::vector<float> values(rows * width);
  std::vector<float> levels(width);
  for (size_t i = 0; i < values.size(); ++i) {
    const float next = draw(random);
    values[i] = next - std::exchange(levels[i % width], next);
  }
  return values;
}

std::vector<double> expected_result(const Kernel& kernel, const TensorValues& operands) {
  using enum Kernel::Type;
  const std::vector<float>& first = operands[kKernelFirst];
  if (kernel.type == broadcast || kernel.type == reduce || kernel.type == allreduce) {
    std::vector<double> total(kernel.elements);
    for (size_t i = 0; i < first.size(); ++i) total[i % total.size()] += first[i];
    return total;
  }

  const std::vector<float>& second = operands[kKernelSecond];
  if (kernel.type == axpy) {
    const double multiplier = std::accumulate(first.begin(), first.end(), 0.0);
    std::vector<double> total;
    for (const float value : second) total.push_back(multiplier * value);
    return total;
  }

  const int64_t rows = std::ssize(first) / kernel.k;
  const int64_t columns = std::ssize(second) / kernel.k;
  std::vector<double> product(rows * columns);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t term = 0; term < kernel.k; ++term) {
      for (int64_t column = 0; column < columns; ++column) {
        product[row * columns + column] +=
            first[row * kernel.k + term] * second[term * columns + column];
      }
    }
  }
  return product;
}

}  // namespace

TensorValues kernel_operands(const Kernel& kernel, const Program& program, uint64_t seed) {
  using enum Kernel::Type;
  std::mt19937_64 random(seed);
  TensorValues values;
  for (const Tensor& tensor : program.dataflow.tensors) {
    const auto id = static_cast<TensorId>(values.size());
    const int64_t count = element_count(tensor.shape);
    if (id != kKernelFirst && id == result_of(program)) {
      values.emplace_back(count, std::numeric_limits<float>::quiet_NaN());
    } else if (id == kKernelFirst && kernel.type != gemv && kernel.type != gemm) {
      const int64_t width = kernel.type == axpy ? 1 : kernel.elements;
      values.push_back(telescoping_rows(count / width, width, random));
    } else {
      std::ranges::generate(values.emplace_back(count), [&] { return draw(random); });
    }
  }
  return values;
}

int64_t wrong_elements(const Kernel& kernel, const Program& program, uint64_t seed,
                       const TensorValues& values) {
  const std::vector<double> expected =
      expected_result(kernel, kernel_operands(kernel, program, seed));
  const std::vector<float>& result = values[result_of(program)];
  // A result that every PE has repeats; a reduce has its result on the first PE alone.
  const size_t count = kernel.type == Kernel::Type::reduce ? expected.size() : result.size();
  int64_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto exact = static_cast<float>(expected[i % expected.size()]);
    wrong += result[i] == round_to(kernel.format, exact) ? 0 : 1;
  }
  return wrong;
}

}  // namespace wafersim
