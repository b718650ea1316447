#include "session/data/sample_spec.h"

#include <fmt/ranges.h>

#include <cmath>

namespace wafersim {
namespace {

bool same_elements(Shape a, Shape b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b || ((a.size() == 1 || b.size() == 1) && element_count(a) == element_count(b));
}

Shape row_shape(const Shape& array, const Origin& origin, std::string_view name) {
  if (array.empty() || array.front() == 0) {
    throw InputError(origin, fmt::format("{} has no rows", name),
                     "give it a first axis that counts the samples");
  }
  return {array.begin() + 1, array.end()};
}

}  // namespace

bool LabelSpec::allows(double label) const {
  switch (kind) {
    case Kind::class_number:
      return label >= 0 && label < double(classes) && label == std::trunc(label);
    case Kind::one_hot:
    case Kind::binary: return label >= 0 && label <= 1;
    case Kind::real: break;
  }
  return std::isfinite(label);
}

void LabelSpec::refuse(double label, const Origin& origin, std::string_view place) const {
  const std::string cause = fmt::format("{}the label {:.7g} is out of range", place, label);
  if (kind == Kind::class_number) {
    throw InputError(
        origin, fmt::format("{}: the model has {} classes", cause, classes),
        fmt::format("use whole numbers from 0 to {}, or give the last layer a unit for each class",
                    classes - 1));
  }
  throw InputError(origin, cause,
                   kind == Kind::real ? "give a finite number, or remove the row"
                                      : "use labels from 0 to 1, as this loss needs");
}

void LabelSpec::check(const Dataset& dataset, const Origin& origin) const {
  std::vector<float> labels(dataset.labels.size);
  for (int64_t row = 0; row < dataset.rows; ++row) {
    dataset.labels.read(row, labels);
    for (const float label : labels) {
      if (!allows(label)) refuse(label, origin, fmt::format("row {} (counting from 0): ", row));
    }
  }
}

SampleSpec SampleSpec::of(const Model& model, Mode mode) {
  if (mode == Mode::predict) return {.input = model.input_shape};
  const Loss& loss = model.loss.value();
  LabelSpec label{.shape = loss.label_shape, .classes = loss.classes};
  if (loss.labels == Loss::Labels::class_numbers) {
    label.kind = LabelSpec::Kind::class_number;
  } else if (loss.accuracy == Loss::Accuracy::largest) {
    label.kind = LabelSpec::Kind::one_hot;
  } else if (loss.accuracy == Loss::Accuracy::threshold) {
    label.kind = LabelSpec::Kind::binary;
  }
  return {model.input_shape, label};
}

void SampleSpec::check_inputs(const Shape& array, const Origin& origin,
                              std::string_view name) const {
  const Shape row = row_shape(array, origin, name);
  if (same_elements(row, input)) return;
  throw InputError(
      origin, fmt::format("each row of {} has shape {}, but the model takes {}", name, row, input),
      fmt::format("set model.input.shape to {}, or use other data", row.empty() ? Shape{1} : row));
}

void SampleSpec::check_labels(const Shape& array, int64_t rows, const Origin& origin,
                              std::string_view name) const {
  const Shape row = row_shape(array, origin, name);
  if (array.front() != rows) {
    throw InputError(origin,
                     fmt::format("{} has {} labels for {} inputs", name, array.front(), rows),
                     "give one label for each input");
  }
  if (same_elements(row, label->shape)) return;
  throw InputError(
      origin,
      fmt::format("each row of {} has shape {}, but the loss takes {}", name, row, label->shape),
      label->kind == LabelSpec::Kind::class_number
          ? "give class numbers, or use categorical_crossentropy for one-hot labels"
          : "give labels of the output's shape, or use softmax_cross_entropy for class numbers");
}

}  // namespace wafersim
