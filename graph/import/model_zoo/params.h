#pragma once

#include <cstdint>
#include <optional>

#include "graph/import/config_keys.h"

namespace wafersim {

/// What the readers of a Model Zoo file share, whichever its layout.
struct ZooParams {
  ConfigKeys model;
  ConfigKeys input;  ///< Of training.
  bool tensorflow = false;
  std::optional<int64_t> sequence_length;  ///< The user's.

  ConfigReport& report() const { return model.report(); }
};

// Each gives a workload's `model`, and what else the model has to say of `data`.

Tree read_zoo_bert(ZooParams& params);
Tree read_zoo_gpt2(ZooParams& params);
Tree read_zoo_gptj(ZooParams& params);
Tree read_zoo_t5(ZooParams& params);
Tree read_zoo_vit(ZooParams& params);
Tree read_zoo_mnist(ZooParams& params);
Tree read_zoo_unet(ZooParams& params);

}  // namespace wafersim
