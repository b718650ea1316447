#include "graph/import/importers.h"

#include "base/error.h"
#include "base/files.h"
#include "graph/import/detection.h"

namespace wafersim {
namespace {

struct Importer {
  bool (*recognizes)(const FileSample&);
  Translation (*translate)(const std::filesystem::path&, const ImportOptions&);
};

/// In the order of detection.h.
constexpr Importer kImporters[] = {
    {is_keras, import_keras},
    {is_onnx, import_onnx},
    {is_hugging_face, import_hugging_face},
    {is_model_zoo, import_model_zoo},
    {is_scale_sim, import_scale_sim},
};

const Importer* importer_of(const FileSample& file) {
  for (const Importer& importer : kImporters) {
    if (importer.recognizes(file)) return &importer;
  }
  return nullptr;
}

}  // namespace

bool is_foreign(const std::filesystem::path& path) {
  const FileSample file = FileSample::of(path);
  return why_unreadable(file) || importer_of(file) != nullptr;
}

Translation translate(const std::filesystem::path& path, const ImportOptions& options) {
  const FileSample file = FileSample::of(path);
  if (!file.is_folder) require_readable(path);
  if (const auto why = why_unreadable(file)) throw InputError({path}, why->cause, why->fix);
  if (const Importer* importer = importer_of(file)) return importer->translate(path, options);
  throw InputError({path}, "is not a kind of model file that wafersim knows",
                   "name a Keras or ONNX file, a config.json, a Model Zoo params.yaml or a "
                   "SCALE-Sim topology");
}

}  // namespace wafersim
