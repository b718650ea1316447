#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/hdf5.h"
#include "base/text.h"
#include "graph/import/companion.h"
#include "graph/import/detection.h"
#include "graph/import/keras/archive.h"
#include "graph/import/keras/config.h"
#include "graph/import/keras/weights.h"

// The files in which Keras keeps a model.

namespace wafersim::keras {
namespace {

namespace fs = std::filesystem;

constexpr char kConfig[] = "config.json";
constexpr char kMetadata[] = "metadata.json";
constexpr char kWeights[] = "model.weights.h5";

int major_of(const std::string& version, const fs::path& file) {
  if (version.starts_with("2.") || version.starts_with("3.")) return version[0] - '0';
  throw InputError({file}, "was written by Keras " + in_quotes(version) + ", not by Keras 2 or 3",
                   "load the model in Keras 2, and save it again");
}

Translation translated(const Config& config, std::string_view form, const ImportOptions& options) {
  Translation translation = translate_config(config, options);
  translation.kind = fmt::format("Keras {} {}", config.major_version, form);
  return translation;
}

/// The parts of a `.keras` file, whether it is zipped or a folder.
Translation import_parts(const fs::path& path,
                         const std::function<std::string(const char*)>& text_of,
                         const std::function<Hdf5Reader()>& open_weights,
                         const ImportOptions& options) {
  Config config{path, parse_json(text_of(kConfig), path)};
  config.compiled = field(config.model, "compile_config");
  config.major_version =
      major_of(text_field(parse_json(text_of(kMetadata), path), "keras_version"), path);
  config.find_weights = [&](const KerasLayer& model) {
    return archived_weights(open_weights(), model);
  };
  return translated(config, "archive", options);
}

Translation import_archive(const fs::path& file, const ImportOptions& options) {
  // Weights hardly compress, and a small file is mostly HDF5's own empty space.
  const auto most_bytes = static_cast<int64_t>(4 * fs::file_size(file)) + (64 << 20);
  const ZipArchive archive(file);
  if (archive.has("model.weights.json") || archive.has("model.weights.npz")) {
    throw InputError({file}, "has its weights in shards or in NumPy's format",
                     "save the model again, with no max_shard_size and no weights_format");
  }
  return import_parts(
      file, [&](const char* member) { return archive.read(member, kMostJsonBytes); },
      [&] { return Hdf5Reader(file, archive.read(kWeights, most_bytes)); }, options);
}

Translation import_folder(const fs::path& folder, const ImportOptions& options) {
  const auto part = [&](const char* name) { return companion_of(folder / kConfig, name); };
  return import_parts(
      folder, [&](const char* name) { return read_file(part(name), kMostJsonBytes); },
      [&] { return Hdf5Reader(part(kWeights)); }, options);
}

Translation import_hdf5(const fs::path& file, const ImportOptions& options) {
  const Hdf5Reader in(file);
  if (!in.has_attribute("/", "model_config")) {
    throw InputError({file}, "holds weights or data, but no model",
                     "save the whole model, with model.save and not save_weights; a workload takes "
                     "weights in model.weights, and data in data.hdf5");
  }
  const auto text = [&](const char* name) {
    return in.has_attribute("/", name) ? in.string_attribute("/", name) : "null";
  };
  const int major = major_of(text("keras_version"), file);
  const std::string model = text("model_config");
  if (text("backend") == "theano" && model.find("\"kernel_size\"") != std::string::npos) {
    throw InputError({file}, "has convolutions of Theano, whose kernels are mirrored",
                     "load the model in Keras 2 with TensorFlow, and save it again");
  }
  return translated(
      {file, parse_json(model, file), parse_json(text("training_config"), file), major,
       [&](const KerasLayer& root) { return legacy_weights(in, root, major); }},
      "HDF5 file", options);
}

/// What `model.to_json()` gives. Keras 3 does not sign it.
Translation import_json(const fs::path& file, const ImportOptions& options) {
  const std::string bytes = read_file(file, kMostJsonBytes);
  Config config{file, parse_json(as_text(bytes, file), file)};
  config.compiled = field(config.model, "compile_config");
  const std::string version = text_field(config.model, "keras_version");
  const bool looks_older = bytes.find("\"batch_input_shape\"") != std::string::npos;
  config.major_version = !version.empty() ? major_of(version, file) : looks_older ? 2 : 3;
  return translated(config, "architecture", options);
}

}  // namespace
}  // namespace wafersim::keras

namespace wafersim {

Translation import_keras(const std::filesystem::path& file, const ImportOptions& options) {
  const FileSample sample = FileSample::of(file);
  if (sample.is_folder) return keras::import_folder(file, options);
  if (is_json(sample)) return keras::import_json(file, options);
  const bool is_archive = is_zip(sample) || (sample.extension == ".keras" && !is_hdf5(sample));
  return is_archive ? keras::import_archive(file, options) : keras::import_hdf5(file, options);
}

}  // namespace wafersim
