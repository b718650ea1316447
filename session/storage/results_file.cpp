#include "session/storage/results_file.h"

#include "base/hdf5.h"
#include "graph/model.h"

namespace wafersim {
namespace {

constexpr int64_t kFormatVersion = 1;

void write_rows(Hdf5Writer& out, const std::string& path, std::span<const float> values,
                Shape shape) {
  shape.insert(shape.begin(), std::ssize(values) / element_count(shape));
  out.write(path, shape, values);
}

void save(Hdf5Writer& out, const std::filesystem::path& file) {
  out.integer_attribute("/", "format_version", kFormatVersion);
  out.save(file);
}

}  // namespace

void save_losses(const std::filesystem::path& file, std::span<const float> losses) {
  Hdf5Writer out;
  write_rows(out, "/loss", losses, {});
  save(out, file);
}

void save_predictions(const std::filesystem::path& file, std::span<const Predictions> outputs) {
  Hdf5Writer out;
  for (size_t i = 0; i < outputs.size(); ++i) {
    write_rows(out, numbered("/predictions", i), outputs[i].values, outputs[i].sample);
  }
  save(out, file);
}

}  // namespace wafersim
