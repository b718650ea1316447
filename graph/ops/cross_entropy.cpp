#include "graph/ops/cross_entropy.h"

#include "graph/layers/activations.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"

namespace wafersim::ops {

Value is_label(const Value& like, const Value& class_numbers) {
  return equal(index(like, -1), expand_last(class_numbers));
}

/// The powers are the last to need the logits, so they can take their place in memory,
/// which matters when the classes are a vocabulary.
Value softmax_cross_entropy(const Value& logits, const Value& class_numbers, Format master) {
  const Value picked = gather(logits, class_numbers, class_numbers.rank());
  const Exponentials all(logits, logits.rank() - 1, master);
  const Value below_largest = all.largest - cast(picked, master);
  return with_gradient(logits, log(all.total) + below_largest, [=](const Value& g) {
    const Value factor = expand_last(g / all.total);
    const Value shares = factor * all.powers;
    const Value one_less = shares - expand_last(g);
    return cast(select(is_label(logits, class_numbers), one_less, shares), logits.format());
  });
}

}  // namespace wafersim::ops
