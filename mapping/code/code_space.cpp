#include "mapping/code/code_space.h"

#include <algorithm>
#include <utility>

#include "pe/core/cost.h"

namespace wafersim {

void CodeSpace::add(int layer, int64_t operations, const Expression& of_map) {
  const bool is_new_layer = std::exchange(last_layer_, layer) != layer;
  if (!kind_of_layer_.empty() &&
      owners_.try_emplace(kind_of_layer_[layer], layer).first->second != layer) {
    operations_ += is_new_layer ? 1 : 0;
    return;
  }
  operations_ += operations;
  if (of_map.steps.empty()) return;
  std::vector<Function> functions(of_map.steps.size());
  std::ranges::transform(of_map.steps, functions.begin(), &Step::function);
  if (!maps_.insert(std::move(functions)).second)
    operations_ -= operation_count({.expression = of_map}) - 1;
}

}  // namespace wafersim
