#include "graph/import/operators/operator.h"

#include <map>

namespace wafersim::operators {

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, Operator> all;
    for (const auto family :
         {attention_operators, constant_operators, elementwise_operators, gathering_operators,
          loss_operators, normalization_operators, product_operators, random_operators,
          reduction_operators, resizing_operators, shape_operators, slicing_operators,
          window_operators}) {
      for (const Operator& each : family()) all.emplace(each.name, each);
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : &found->second;
}

}  // namespace wafersim::operators
