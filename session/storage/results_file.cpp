#include "session/storage/results_file.h"

#include "base/hdf5.h"

namespace wafersim {
namespace {

constexpr int64_t kFormatVersion = 1;

void save_rows(const std::filesystem::path& file, const std::string& path,
               std::span<const float> values, Shape shape) {
  shape.insert(shape.begin(), std::ssize(values) / element_count(shape));
  Hdf5Writer out;
  out.integer_attribute("/", "format_version", kFormatVersion);
  out.write(path, shape, values);
  out.save(file);
}

}  // namespace

void save_losses(const std::filesystem::path& file, std::span<const float> losses) {
  save_rows(file, "/loss", losses, {});
}

void save_predictions(const std::filesystem::path& file, std::span<const float> predictions,
                      Shape shape) {
  save_rows(file, "/predictions", predictions, std::move(shape));
}

}  // namespace wafersim
