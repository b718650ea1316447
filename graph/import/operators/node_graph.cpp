#include "graph/import/operators/node_graph.h"

namespace wafersim::operators {

std::optional<ElementType> element_type_numbered(int64_t number) {
  constexpr int64_t kFloat = 1, kUint8 = 2, kInt64 = 7, kBool = 9, kFloat16 = 10, kDouble = 11,
                    kUint32 = 12, kUint64 = 13, kBfloat16 = 16;
  if (number == kFloat || number == kFloat16 || number == kDouble || number == kBfloat16) {
    return ElementType::real;
  }
  if ((number >= kUint8 && number <= kInt64) || number == kUint32 || number == kUint64) {
    return ElementType::whole;
  }
  return number == kBool ? std::optional(ElementType::truth) : std::nullopt;
}

}  // namespace wafersim::operators
