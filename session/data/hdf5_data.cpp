#include <fmt/ranges.h>

#include "base/hdf5.h"
#include "session/data/sources.h"

namespace wafersim {
namespace {

Shape shape_of_required(const Hdf5Reader& file, const std::string& path) {
  if (file.has_dataset(path)) return file.shape(path);
  throw InputError({file.file()}, fmt::format("has no dataset {}; it has {}", path, file.list("/")),
                   "store the samples as /input and their labels as /label; a model with more "
                   "takes /input_1, /label_1 and so on");
}

}  // namespace

Dataset read_hdf5_data(const Hdf5Source& source, const SampleSpec& spec) {
  const Hdf5Reader file(source.file);
  const Origin origin{source.file};
  Dataset dataset;
  // Every shape is checked before any values are read.
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    const std::string path = numbered("/input", i);
    const Shape shape = shape_of_required(file, path);
    spec.inputs[i].check_shape(shape, origin, path);
    if (i == 0) dataset.rows = shape.front();
    if (shape.front() == dataset.rows) continue;
    throw InputError(origin,
                     fmt::format("{} has {} rows, and /input has {}", path, shape[0], dataset.rows),
                     "give every input a row for each sample");
  }
  for (size_t i = 0; i < spec.labels.size(); ++i) {
    const std::string path = numbered("/label", i);
    spec.labels[i].check_shape(shape_of_required(file, path), dataset.rows, origin, path);
  }

  const auto read = [&](std::string_view stem, const auto& specs, std::vector<Field>& fields) {
    for (const auto& each : specs) {
      fields.push_back(
          Field::of(file.floats(numbered(stem, fields.size())), element_count(each.shape)));
      each.check(fields.back(), dataset.rows, origin);
    }
  };
  read("/label", spec.labels, dataset.labels);
  read("/input", spec.inputs, dataset.inputs);
  return dataset;
}

}  // namespace wafersim
