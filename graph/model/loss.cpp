#include "graph/model/loss.h"

#include <algorithm>
#include <cmath>

#include "graph/choice.h"
#include "graph/layers/activations.h"
#include "graph/limits.h"
#include "graph/ops/cross_entropy.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

using ops::Value;

/// The terms whose mean is a sample's loss, in the `master` format.
using Terms = Value (*)(const Value& output, const Value& labels, Format master);

template <Value (*terms)(const Value& output, const Value& labels)>
Value widened(const Value& output, const Value& labels, Format master) {
  return terms(cast(output, master), labels);
}

Value squared_errors(const Value& output, const Value& labels) {
  const Value error = output - labels;
  return with_gradient(error, error * error, [=](const Value& g) { return 2 * g * error; });
}

Value absolute_errors(const Value& output, const Value& labels) { return abs(output - labels); }

/// Its gradient is the labels, so a caller that computes a loss itself can hand that in.
Value weighted_sum(const Value& output, const Value& labels) {
  return reduce(Combine::sum, output * labels, {0});
}

/// Keeps a probability from 0 and 1 by Keras's epsilon.
Value clip(const Value& probability) {
  constexpr double kEpsilon = 1e-7;
  return minimum(maximum(probability, kEpsilon), 1 - kEpsilon);
}

Value clipped_log_shares(const Value& output) {
  return log(clip(output / reduce_along(Combine::sum, output, -1)));
}

Value categorical(const Value& output, const Value& labels) {
  return -reduce_last(Combine::sum, labels * clipped_log_shares(output));
}

Value categorical_of_logits(const Value& logits, const Value& labels) {
  const Value shifted = shift_below_zero(logits, -1);
  const Value log_total = log(reduce_along(Combine::sum, exp(shifted), -1));
  return reduce_last(Combine::sum, labels * (log_total - shifted));
}

Value at_label(const Value& x, const Value& class_numbers) {
  return reduce_last(Combine::sum, select(is_label(x, class_numbers), x, 0));
}

Value sparse(const Value& output, const Value& labels) {
  return -at_label(clipped_log_shares(output), labels);
}

Value binary(const Value& output, const Value& labels) {
  const Value probability = clip(output);
  return -(labels * log(probability) + (1 - labels) * log1p(-probability));
}

Value binary_of_logits(const Value& logits, const Value& labels) {
  // This is softplus(x) - x * label, arranged so that a small loss is not lost in the difference.
  const Value terms = maximum(logits, 0) - logits * labels + softplus(-abs(logits));
  return with_gradient(logits, terms,
                       [=](const Value& g) { return g * (sigmoid(logits) - labels); });
}

Value mean_of_each_sample(const Value& terms) {
  const int64_t count = element_count(terms.shape) / terms.shape[0];
  const Value sum = reduce(Combine::sum, terms, {0});
  return count == 1 ? sum : sum * (1.0 / count);
}

/// The count is each sample's own, so that a sample's gradient does not depend on the others.
Value mean_of_labelled(const Value& terms, const Value& labels) {
  const Value counted = less(Loss::kNoLabel, labels);
  const Value share = 1 / maximum(reduce(Combine::sum, counted, {0}), 1);
  const Value weights = cast(counted * spread(share, labels.shape, {0}), terms.format());
  return reduce(Combine::sum, terms * weights, {0});
}

using enum Loss::Labels;
using Accuracy = Loss::Accuracy;

struct LossType {
  std::string_view name;
  Loss::Labels labels;
  Accuracy accuracy;
  Terms of_output;
  Terms of_logits = nullptr;  ///< Keras's crossentropies have this, and take `from_logits`.
};

constexpr LossType kLosses[] = {
    {"softmax_cross_entropy", class_numbers, Accuracy::largest, ops::softmax_cross_entropy},
    {"mean_squared_error", like_output, Accuracy::none, widened<squared_errors>},
    {"mean_absolute_error", like_output, Accuracy::none, widened<absolute_errors>},
    {"weighted_sum", like_output, Accuracy::none, widened<weighted_sum>},
    {"categorical_crossentropy", like_output, Accuracy::largest, widened<categorical>,
     widened<categorical_of_logits>},
    {"sparse_categorical_crossentropy", class_numbers, Accuracy::largest, widened<sparse>,
     ops::softmax_cross_entropy},
    {"binary_crossentropy", like_output, Accuracy::threshold, widened<binary>,
     widened<binary_of_logits>},
};

}  // namespace

Loss token_loss(const Shape& output_shape) {
  Loss loss{class_numbers, output_shape, output_shape.back(), Accuracy::largest};
  loss.label_shape.pop_back();
  loss.may_skip = !loss.label_shape.empty();
  loss.per_sample = [](const LayerOutput& output, const Value& labels, Format format) {
    const Value terms = ops::softmax_cross_entropy(output.value, labels, format);
    return terms.rank() == 1 ? terms : mean_of_labelled(terms, labels);
  };
  return loss;
}

Loss read_loss(const Setting& setting, const Shape& output_shape) {
  auto [arguments, name] = TypeWithArguments(setting);
  const LossType& type = choose(name, kLosses);
  const bool from_logits = type.of_logits && arguments.boolean("from_logits", false);
  arguments.finish();

  Loss loss{type.labels, output_shape, output_shape.back(), type.accuracy};
  if (type.labels == class_numbers) loss.label_shape.pop_back();
  if (type.accuracy == Accuracy::largest && loss.classes < 2) {
    name.refuse(name.text() + " chooses among classes, but the model has a single output",
                "give the last layer a unit for each class, or use binary_crossentropy");
  }
  if (type.labels == class_numbers && loss.classes > kMaxUnits) {
    name.refuse("there are more classes than float32 can number", "use fewer outputs");
  }
  if (from_logits) loss.threshold = 0;
  loss.per_sample = [&type, from_logits, where = setting](const LayerOutput& output,
                                                          const Value& labels, Format format) {
    // Keras takes the logits of a sigmoid and of a softmax alike, whichever crossentropy this is.
    const bool has_logits = type.of_logits && output.logits;
    // The threshold for logits would judge every probability to be a yes.
    if (has_logits && from_logits && type.accuracy == Accuracy::threshold) {
      const std::string last = output.logits->of == Logits::Of::sigmoid ? "sigmoid" : "softmax";
      where.refuse("the loss expects logits, but the model ends in a " + last,
                   "remove from_logits, or the " + last);
    }
    const Value& given = has_logits ? output.logits->value : output.value;
    const Terms terms = has_logits || from_logits ? type.of_logits : type.of_output;
    return mean_of_each_sample(terms(given, labels, format));
  };
  return loss;
}

double share_correct(const Loss& loss, std::span<const float> predictions,
                     std::span<const float> labels) {
  ensure(loss.accuracy != Accuracy::none, "this loss has no accuracy");
  const size_t width = loss.accuracy == Accuracy::largest ? loss.classes : 1;
  const auto place_of_largest = [&](std::span<const float> values, size_t choice) {
    const auto row = values.subspan(choice * width, width);
    return static_cast<float>(std::ranges::max_element(row) - row.begin());
  };
  const auto is_right = [&](size_t choice) {
    // A NaN compares as false, which must not count as a guess of the first class.
    const auto row = predictions.subspan(choice * width, width);
    if (std::ranges::any_of(row, [](float x) { return std::isnan(x); })) return false;
    if (width == 1) return (row[0] > loss.threshold) == (labels[choice] > 0.5f);
    return place_of_largest(predictions, choice) ==
           (loss.labels == class_numbers ? labels[choice] : place_of_largest(labels, choice));
  };

  const size_t choices = predictions.size() / width;
  size_t right = 0;
  for (size_t choice = 0; choice < choices; ++choice) right += is_right(choice);
  const size_t skipped = loss.may_skip ? std::ranges::count(labels, Loss::kNoLabel) : 0;
  return static_cast<double>(right) / std::max<size_t>(choices - skipped, 1);
}

}  // namespace wafersim
