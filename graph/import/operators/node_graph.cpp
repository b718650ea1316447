#include "graph/import/operators/node_graph.h"

namespace wafersim::operators {

bool is_16_bit_float(int64_t number) {
  constexpr int64_t kFloat16 = 10, kBfloat16 = 16;
  return number == kFloat16 || number == kBfloat16;
}

std::optional<ElementType> element_type_numbered(int64_t number) {
  constexpr int64_t kFloat = 1, kUint8 = 2, kInt64 = 7, kBool = 9, kDouble = 11, kUint32 = 12,
                    kUint64 = 13;
  if (number == kFloat || number == kDouble || is_16_bit_float(number)) {
    return ElementType::real;
  }
  if ((number >= kUint8 && number <= kInt64) || number == kUint32 || number == kUint64) {
    return ElementType::whole;
  }
  return number == kBool ? std::optional(ElementType::truth) : std::nullopt;
}

}  // namespace wafersim::operators
