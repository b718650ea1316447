#include "pe/random.h"
#include "session/data/sources.h"

namespace wafersim {
namespace {

// No step has this number or a lower one, so the rows share no draws with dropout.
constexpr int64_t kStepOfData = -2;

/// Makes each element from a random stream and the element's place among all rows.
template <typename Make>
Field drawn(const Shape& shape, Make make) {
  return {element_count(shape), [make](int64_t row, std::span<float> out) {
            for (size_t i = 0; i < out.size(); ++i) out[i] = make(row * out.size() + i);
          }};
}

Field reals(const Shape& shape, RandomStream random) {
  return drawn(shape, [=](int64_t at) { return 2 * random.uniform(at, kFloat32) - 1; });
}

Field inputs(const InputSpec& spec, RandomStream random) {
  if (!spec.whole) return reals(spec.shape, random);
  const uint64_t count = spec.id_count.value_or(2);
  return drawn(spec.shape, [=](int64_t at) { return float(random.bits(at) % count); });
}

Field labels(const LabelSpec& spec, RandomStream random) {
  const uint64_t classes = spec.classes;
  switch (spec.kind) {
    case LabelSpec::Kind::class_number:
      return drawn(spec.shape, [=](int64_t at) { return float(random.bits(at) % classes); });
    case LabelSpec::Kind::one_hot:
      return drawn(spec.shape, [=](int64_t at) {
        return float(random.bits(at / classes) % classes == at % classes);
      });
    case LabelSpec::Kind::binary:
      return drawn(spec.shape, [=](int64_t at) { return float(random.bits(at) % 2); });
    case LabelSpec::Kind::real: break;
  }
  return reals(spec.shape, random);
}

}  // namespace

Dataset make_synthetic_data(int64_t rows, const SampleSpec& spec, uint64_t seed, int stream) {
  const auto random = [&](size_t field, int part) {
    return RandomStream({seed, kStepOfData - int64_t(field)}, 2 * stream + part);
  };
  Dataset dataset{.rows = rows};
  for (const InputSpec& input : spec.inputs) {
    dataset.inputs.push_back(inputs(input, random(dataset.inputs.size(), 0)));
  }
  for (const LabelSpec& label : spec.labels) {
    dataset.labels.push_back(labels(label, random(dataset.labels.size(), 1)));
  }
  return dataset;
}

}  // namespace wafersim
