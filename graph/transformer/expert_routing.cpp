#include "graph/transformer/expert_routing.h"

#include "graph/layers/activations.h"
#include "graph/ops/einsum.h"
#include "graph/ops/lookup.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;

/// 1 at the largest probabilities along the last axis, and 0 elsewhere. The first of equals wins.
Value largest_few(const Value& probabilities, int64_t count) {
  constexpr double kTaken = -1;
  const auto experts = static_cast<double>(probabilities.shape.back());
  Value rest = probabilities;
  for (int64_t turn = 0; turn < count; ++turn) {
    const Value largest = reduce_along(Combine::maximum, rest, -1);
    const Value priority = select(equal(rest, largest), experts - index(rest, -1), 0);
    const Value first = reduce_along(Combine::maximum, priority, -1);
    rest = select(equal(priority, first), kTaken, rest);
  }
  return equal(rest, kTaken);
}

/// For each token and expert, how many earlier tokens of the sample chose it, in float32.
Value earlier_choices(const Value& chosen) {
  const Shape pairs{chosen.shape[1], chosen.shape[1]};
  const Value row = index(*chosen.builder, pairs, 0);
  const Value is_earlier = less(row, index(*chosen.builder, pairs, 1));
  return einsum("bse,st->bte", chosen, cast(is_earlier, chosen.format()), kFloat32);
}

}  // namespace

ExpertRouting::ExpertRouting(const Value& scores, const ExpertChoice& choice, Format master)
    : probabilities_(softmax(cast(scores, master), 2, master)),
      chosen_(largest_few(probabilities_, choice.top_k)) {
  Value gates = probabilities_ * chosen_;
  if (choice.normalized) gates = gates / reduce_along(Combine::sum, gates, -1);
  gates = cast(gates, scores.format());

  const Value earlier = earlier_choices(cast(chosen_, scores.format()));
  const Value slot = select(chosen_, earlier, -1);
  const auto into_slots = [&](const Value& x) {
    const Shape space{x.shape[0], x.shape[1], choice.capacity, x.shape[2]};
    return lookup(spread(slot, space, {0, 1, 3}), spread(x, space, {0, 1, 3}), 2, {0, 2, 3});
  };
  token_of_slot_ = into_slots(index(slot, 1) + 1) - 1;
  gate_of_slot_ = into_slots(gates);
}

Value ExpertRouting::dispatch(const Value& tokens) const {
  return gather(tokens, token_of_slot_, 1);
}

Value ExpertRouting::combine(const Value& slots) const {
  return scatter(slots * expand_last(gate_of_slot_), token_of_slot_, chosen_.shape[1], 1);
}

Value ExpertRouting::imbalance() const {
  const double per_token = 1 / static_cast<double>(chosen_.shape[1]);
  const Value load = reduce(Combine::sum, chosen_, {0, 2}) * per_token;
  const Value preference = reduce(Combine::sum, probabilities_, {0, 2}) * per_token;
  return contract(load, preference, {0}) * static_cast<double>(chosen_.shape[2]);
}

}  // namespace wafersim
