#include "session/data/sample_spec.h"

#include <fmt/ranges.h>

#include <cmath>

#include "graph/limits.h"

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

template <typename Spec>
void check_values(const Spec& spec, const Field& field, int64_t rows, const Origin& origin) {
  std::vector<float> values(field.size);
  for (int64_t row = 0; row < rows; ++row) {
    field.read(row, values);
    for (const float value : values) {
      if (spec.allows(value)) continue;
      spec.refuse(value, origin, fmt::format("row {} (counting from 0): ", row));
    }
  }
}

LabelSpec labels_of(const Loss& loss) {
  LabelSpec label{.shape = loss.label_shape, .classes = loss.classes, .may_skip = loss.may_skip};
  if (loss.labels == Loss::Labels::class_numbers) {
    label.kind = LabelSpec::Kind::class_number;
  } else if (loss.accuracy == Loss::Accuracy::largest) {
    label.kind = LabelSpec::Kind::one_hot;
  } else if (loss.accuracy == Loss::Accuracy::threshold) {
    label.kind = LabelSpec::Kind::binary;
  }
  return label;
}

}  // namespace

bool LabelSpec::allows(double label) const {
  switch (kind) {
    case Kind::class_number:
      if (may_skip && label == Loss::kNoLabel) return true;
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

void LabelSpec::check(const Field& field, int64_t rows, const Origin& origin) const {
  check_values(*this, field, rows, origin);
}

void LabelSpec::check_shape(const Shape& array, int64_t rows, const Origin& origin,
                            std::string_view name) const {
  const Shape row = row_shape(array, origin, name);
  if (array.front() != rows) {
    throw InputError(origin,
                     fmt::format("{} has {} labels for {} inputs", name, array.front(), rows),
                     "give one label for each input");
  }
  if (same_elements(row, shape)) return;
  throw InputError(
      origin, fmt::format("each row of {} has shape {}, but the loss takes {}", name, row, shape),
      kind == Kind::class_number
          ? "give class numbers, or use categorical_crossentropy for one-hot labels"
          : "give labels of the output's shape, or use softmax_cross_entropy for class numbers");
}

bool InputSpec::allows(double value) const {
  if (!whole) return true;
  if (value != std::trunc(value)) return false;
  return id_count ? value >= 0 && value < double(*id_count) : std::abs(value) < double(kMaxUnits);
}

void InputSpec::refuse(double value, const Origin& origin, std::string_view place) const {
  throw InputError(
      origin, fmt::format("{}the input '{}' cannot take {:.9g}", place, name, value),
      id_count
          ? fmt::format("use whole numbers from 0 to {}, as the layer that reads it needs",
                        *id_count - 1)
          : fmt::format("use whole numbers below {}, or give the input dtype: float32", kMaxUnits));
}

void InputSpec::check(const Field& field, int64_t rows, const Origin& origin) const {
  if (whole) check_values(*this, field, rows, origin);
}

void InputSpec::check_shape(const Shape& array, const Origin& origin,
                            std::string_view array_name) const {
  const Shape row = row_shape(array, origin, array_name);
  if (same_elements(row, shape)) return;
  throw InputError(
      origin,
      fmt::format("each row of {} has shape {}, but the model takes {}", array_name, row, shape),
      fmt::format("set the shape of the model's input to {}, or use other data",
                  row.empty() ? Shape{1} : row));
}

SampleSpec SampleSpec::of(const Model& model, Mode mode) {
  SampleSpec spec;
  for (const ModelInput& input : model.inputs) spec.inputs.push_back({input});
  for (const ModelOutput& output : model.outputs) {
    if (output.loss && mode != Mode::predict) spec.labels.push_back(labels_of(*output.loss));
  }
  return spec;
}

}  // namespace wafersim
