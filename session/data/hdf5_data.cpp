#include <fmt/ranges.h>

#include "base/hdf5.h"
#include "session/data/sources.h"

namespace wafersim {
namespace {

Shape shape_of_required(const Hdf5Reader& file, const std::string& path) {
  if (file.has_dataset(path)) return file.shape(path);
  throw InputError({file.file()}, fmt::format("has no dataset {}; it has {}", path, file.list("/")),
                   "store the samples as /input and their labels as /label");
}

}  // namespace

Dataset read_hdf5_data(const Hdf5Source& source, const SampleSpec& spec) {
  const Hdf5Reader file(source.file);
  const Origin origin{source.file};
  const Shape inputs = shape_of_required(file, "/input");
  spec.check_inputs(inputs, origin, "/input");
  Dataset dataset{.rows = inputs.front()};
  if (spec.label) {
    spec.check_labels(shape_of_required(file, "/label"), dataset.rows, origin, "/label");
    dataset.labels = Field::of(file.floats("/label"), element_count(spec.label->shape));
    spec.label->check(dataset, origin);
  }
  dataset.inputs = Field::of(file.floats("/input"), element_count(spec.input));
  return dataset;
}

}  // namespace wafersim
