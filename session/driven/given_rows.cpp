#include "session/driven/given_rows.h"

#include <fmt/core.h>

#include "session/data/sample_spec.h"

namespace wafersim {
namespace {

void require_count(size_t given, size_t needed, std::string_view what) {
  if (given == needed) return;
  throw InputError(
      {}, fmt::format("{} arrays of {} were given, and the model takes {}", given, what, needed),
      fmt::format("give a list of {}, in the model's order", needed));
}

void check_values(const auto& spec, const GivenArray& array) {
  for (const float value : array.values) {
    if (!spec.allows(value)) spec.refuse(value, {});
  }
}

void add_labels(std::span<const GivenArray> labels, const SampleSpec& spec, Batch& batch) {
  require_count(labels.size(), spec.labels.size(), "labels");
  for (size_t i = 0; i < labels.size(); ++i) {
    spec.labels[i].check_shape(labels[i].shape, batch.rows, {}, numbered("label", i));
    if (spec.labels[i].kind != LabelSpec::Kind::real) check_values(spec.labels[i], labels[i]);
    batch.labels.emplace_back(labels[i].values.begin(), labels[i].values.end());
  }
}

}  // namespace

Batch batch_of(const GivenRows& given, const Model& model, Mode mode) {
  const SampleSpec spec = SampleSpec::of(model, mode);
  require_count(given.inputs.size(), spec.inputs.size(), "inputs");
  Batch batch;
  for (size_t i = 0; i < given.inputs.size(); ++i) {
    const GivenArray& array = given.inputs[i];
    spec.inputs[i].check_shape(array.shape, {}, spec.inputs[i].name);
    if (i == 0) batch.rows = array.shape.front();
    if (array.shape.front() != batch.rows) {
      throw InputError({},
                       fmt::format("the inputs have {} and {} rows", batch.rows, array.shape[0]),
                       "give each the same number");
    }
    if (spec.inputs[i].whole) check_values(spec.inputs[i], array);
    batch.inputs.emplace_back(array.values.begin(), array.values.end());
  }
  if (mode != Mode::predict) add_labels(given.labels, spec, batch);
  return batch;
}

Batch labels_of(std::span<const GivenArray> labels, const Model& model) {
  Batch batch{.rows = labels.empty() || labels[0].shape.empty() ? 0 : labels[0].shape[0]};
  add_labels(labels, SampleSpec::of(model, Mode::train), batch);
  return batch;
}

}  // namespace wafersim
