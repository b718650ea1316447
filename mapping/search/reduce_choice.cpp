#include "mapping/search/reduce_choice.h"

#include <algorithm>
#include <limits>

#include "mapping/code/collectives.h"
#include "mapping/kernels/kernel_code.h"
#include "mapping/resources.h"
#include "sim/stream/stream_engine.h"

namespace wafersim {
namespace {

/// A chain has three classes of tiles, but each chain of a tree has its own. This many in all keep
/// a program quick to make and to store; past that, its sums stay chains.
constexpr int64_t kClassesForSums = 10'000;

int64_t reductions_in(const Groundwork& groundwork) {
  return std::ranges::count(groundwork.dataflow.primitives, Primitive::Kind::reduce,
                            &Primitive::kind);
}

}  // namespace

ReduceChoice::ReduceChoice(const Groundwork& groundwork, const Chip& chip)
    : chip_(chip),
      most_classes_(kClassesForSums / std::max<int64_t>(reductions_in(groundwork), 1)) {}

ReduceAlgorithm ReduceChoice::operator()(int length, int64_t elements) {
  const auto [chosen, is_new] = chosen_.try_emplace({length, elements}, ReduceAlgorithm::chain);
  if (!is_new || length < 4) return chosen->second;

  // The total needs one more colour to go on with.
  Chip with_one_less = chip_;
  --with_one_less.fabric.colours;
  const Kernel kernel{
      .type = Kernel::Type::reduce, .grid = {length, 1}, .format = kFloat32, .elements = elements};
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const ReduceAlgorithm algorithm :
       {ReduceAlgorithm::chain, ReduceAlgorithm::two_phase, ReduceAlgorithm::tree}) {
    const int64_t classes =
        std::min<int64_t>(length, 3 * ceil_div(length, group_size(algorithm, length)));
    if (classes > most_classes_) break;
    const Program program = lower_kernel(kernel, algorithm, chip_);
    if (lack_of_fabric_resources(program, with_one_less)) break;
    const int64_t cycles = time_by_stream(program, chip_).cycles;
    if (cycles < least) std::tie(least, chosen->second) = std::pair(cycles, algorithm);
  }
  return chosen->second;
}

}  // namespace wafersim
