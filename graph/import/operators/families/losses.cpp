#include "graph/import/operators/families/families.h"

// The terms of a loss that a graph computes itself.

namespace wafersim::operators {
namespace {

constexpr int kClassAxis = 1;

Array cross_entropy(Context& c, bool from_logits) {
  if (c.text("reduction", "mean") != "none") throw AcrossBatch();
  const Array& scores = c.input(0);
  const Array& labels = c.input(1);
  require(scores.rank() > 1 && spliced(scores.shape(), 1, 2, {}) == labels.shape(),
          "its labels do not fit its scores");
  const Array column = reshape(c, labels, spliced(labels.shape(), 1, 1, {1}));
  auto arrangement = Arrangement::as_stored(c, {scores, column}, {kClassAxis});
  arrangement.move_last(kClassAxis);
  Draft draft = arrangement.reader_of(c, column, "cross_entropy");
  draft.inputs.insert(draft.inputs.begin(), store(c, arrangement.sample_of(c, scores)));
  if (!from_logits) draft.set("from_logits", false);
  if (c.integers("ignore_index")) draft.set("ignore_class", c.integer("ignore_index", {}));
  Array terms = reshape(c, arrangement.seen(c, c.emit(draft)), labels.shape());
  if (!c.has_input(2)) return terms;

  const Array last = number(static_cast<double>(scores.extent(kClassAxis) - 1));
  const Array classes = compute(c, "min(max(a, 0), b)", {labels, last}, ElementType::whole);
  return compute(c, "a * b", {terms, take(c, c.input(2), classes, c.input(2).axis(0))});
}

/// Not in ONNX: the sum of each sample's elements, wherever the batch lies.
Array sample_sum(Context& c) {
  const Array sample = without_batch(c, c.input(), likely_batch_place(c, c.input()));
  const Array total = reshape(c, reduce(c, "sum", sample, all_axes(sample.shape())), {1});
  if (!c.input().view.batch_place()) return total.expanded({c.batch()});
  return with_batch(c, total, BatchPlace{});
}

}  // namespace

Operators loss_operators() {
  constexpr std::string_view kOfLabels = "ignore_index reduction";
  return {
      {"SoftmaxCrossEntropyLoss", [](Context& c) { return cross_entropy(c, /*from_logits=*/true); },
       kOfLabels},
      {"NegativeLogLikelihoodLoss",
       [](Context& c) { return cross_entropy(c, /*from_logits=*/false); }, kOfLabels},
      {"SampleSum", sample_sum},
  };
}

}  // namespace wafersim::operators
