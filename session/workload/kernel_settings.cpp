#include "session/workload/kernel_settings.h"

#include "base/numerics_file.h"
#include "base/text.h"
#include "session/workload/grid.h"

namespace wafersim {
namespace {

constexpr int64_t kMostSize = 1 << 20;

std::optional<ReduceAlgorithm> read_algorithm(const std::optional<Setting>& setting) {
  if (!setting || lower_case(setting->text()) == "auto") return std::nullopt;
  if (lower_case(setting->text()) == "two-phase") return ReduceAlgorithm::two_phase;
  return ReduceAlgorithm(setting->choice(kReduceAlgorithmNames));
}

}  // namespace

Kernel read_kernel(const Setting& setting, const Chip& chip) {
  using enum Kernel::Type;
  Section section(setting);
  Kernel kernel{.type = Kernel::Type(section.require("type").choice(kKernelTypeNames))};
  if (const auto grid = section.find("grid")) kernel.grid = read_grid(*grid, chip);
  if (const auto dtype = section.find("dtype")) {
    kernel.format = read_format_name(*dtype, chip.numerics.usable_formats()).format;
  }
  if (kernel.sums_between_pes()) {
    kernel.algorithm = read_algorithm(section.find("algorithm"));
  }

  if (kernel.type == gemv || kernel.type == gemm) {
    // One letter is a slip away from any other, so all are made known before one is missed.
    for (const std::string_view key : {"n", "k"}) section.find(key);
    if (kernel.type == gemm) kernel.m = section.require("m").integer(1, kMostSize);
    kernel.n = section.require("n").integer(1, kMostSize);
    kernel.k = section.require("k").integer(1, kMostSize);
  } else {
    kernel.elements = section.require("elements").integer(1, kMostSize);
    if (kernel.type == axpy) kernel.count = section.integer("count", kernel.count, 1, kMostSize);
  }
  section.finish();
  return kernel;
}

}  // namespace wafersim
