#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/chip.h"
#include "mapping/code/reduce_algorithm.h"
#include "mapping/does_not_fit.h"
#include "sim/program.h"

namespace wafersim {

/// One collective or one product on its own. Its operands start in SRAM, and its root is PE (0, 0).
struct Kernel {
  enum class Type : uint8_t {
    broadcast,  ///< The root's `elements` go to every other PE.
    reduce,     ///< Every PE's `elements` are summed at the root: along the rows, then the column.
    allreduce,  ///< A reduce, and a broadcast of its result.
    axpy,       ///< Each PE adds `count` multiples of a vector of `elements` to another.
    gemv,       ///< An n by k matrix times a vector.
    gemm,       ///< An m by k matrix times a k by n one.
  };

  Type type = Type::broadcast;
  Size grid{1, 1};
  Format format = kFloat32;
  int64_t elements = 1;
  int64_t count = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  std::optional<ReduceAlgorithm> algorithm;  ///< Of sums between PEs; if not given, the best.

  bool sums_between_pes() const {
    return type == Type::reduce || type == Type::allreduce || type == Type::gemv;
  }
  /// Two for each multiply-add, and one for each addition of a reduce.
  double flops() const;
};

inline constexpr std::array<std::string_view, 6> kKernelTypeNames{
    "broadcast", "reduce", "allreduce", "axpy", "gemv", "gemm"};

struct CompiledKernel {
  Program program;  ///< A checked one, in which one step is the whole kernel.
  std::optional<ReduceAlgorithm> algorithm;  ///< The one in use, if the kernel sums between PEs.
};

/// Throws DoesNotFit.
CompiledKernel compile_kernel(const Kernel& kernel, const Chip& chip);

/// Small whole numbers for the program's operands, whose sums are exact in any order.
TensorValues kernel_operands(const Kernel& kernel, const Program& program, uint64_t seed);

/// How many elements of the result, after a step on `kernel_operands`, differ from plain
/// arithmetic.
int64_t wrong_elements(const Kernel& kernel, const Program& program, uint64_t seed,
                       const TensorValues& values);

}  // namespace wafersim
