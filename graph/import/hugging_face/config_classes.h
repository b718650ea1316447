#pragma once

#include <cstdint>
#include <string_view>

#include "graph/import/config_keys.h"

namespace wafersim {

/// The keys of `model.transformer` but for its head.
struct TransformerBody {
  Tree keys;
  int64_t positions = 0;  ///< The length that the model was made for; 0 for images.
  bool may_be_longer = false;
};

/// One of the config classes of `transformers`, which fills in what a file leaves out.
struct ConfigClass {
  std::string_view model_type;
  std::string_view stem;  ///< Of the names in `architectures`, in lower case.
  TransformerBody (*read)(ConfigKeys& config);
};

/// Null if none has this `model_type`, or failing that this architecture.
const ConfigClass* find_config_class(std::string_view model_type, std::string_view architecture);

// The Llama family's, which are in a file of their own.

TransformerBody read_llama_config(ConfigKeys& config);
TransformerBody read_mistral_config(ConfigKeys& config);
TransformerBody read_mixtral_config(ConfigKeys& config);
TransformerBody read_qwen2_config(ConfigKeys& config);
TransformerBody read_qwen2_moe_config(ConfigKeys& config);
TransformerBody read_qwen3_config(ConfigKeys& config);
TransformerBody read_qwen3_moe_config(ConfigKeys& config);

}  // namespace wafersim
