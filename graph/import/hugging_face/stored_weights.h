#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/import/config_keys.h"
#include "graph/import/hugging_face/safetensors.h"
#include "graph/import/hugging_face/weight_names.h"
#include "graph/model/model.h"

namespace wafersim {

/// The tensors of a `transformers` model, as a WeightSource of `model.transformer`.
class StoredWeights {
 public:
  /// Faults are blamed on `config`.
  StoredWeights(std::filesystem::path config, StoredTensors tensors, WeightNames names);

  bool has(const std::string& layer, const std::string& weight) const;

  /// Refuses all of a model's weights that are missing or do not fit, by the headers alone, and
  /// states which tensors it has no use for.
  void check(const Model& model, ConfigReport& report) const;

  std::vector<float> operator()(const std::string& layer, const std::string& weight,
                                const Shape& shape) const;

 private:
  struct Request;
  struct Source;

  std::optional<Source> source_of(const std::string& layer, const std::string& weight) const;
  /// The tensors that hold a weight: one, or one for each expert. Faults go to `faults`.
  std::vector<Request> requests_for(const std::string& layer, const std::string& weight,
                                    Shape shape, Unsupported& faults) const;

  std::filesystem::path config_;
  StoredTensors tensors_;
  WeightNames names_;
};

}  // namespace wafersim
