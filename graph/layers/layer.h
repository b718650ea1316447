#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/initializer.h"
#include "graph/ops/builder.h"
#include "graph/policy.h"

namespace wafersim {

struct LayerWeight {
  std::string name;  ///< Keras's, such as `kernel`.
  Shape shape;
  Initializer initializer;
};

/// What a softmax or sigmoid was given, from which a crossentropy is computed without clipping.
struct Logits {
  enum class Of : uint8_t { softmax, sigmoid };

  Of of;
  ops::Value value;
};

struct LayerOutput {
  ops::Value value;
  std::optional<Logits> logits;
};

/// One use of a layer. The input and weights have the policy's compute format, as will the output.
struct LayerCall {
  ops::Value input;
  std::vector<ops::Value> weights;
  Policy policy;
  bool training = false;
  int layer = 0;  ///< Its place in the model.
};

/// A layer whose arguments have been read. Its shapes are those of one sample.
struct Layer {
  std::string name;
  Shape output_shape;
  std::vector<LayerWeight> weights;
  bool trainable = true;
  int64_t flops_per_sample = 0;  ///< Of the forward products, at two for a multiply-add.
  bool only_reshapes = false;    ///< Then it takes any format, and is free on the model's input.
  std::function<LayerOutput(const LayerCall&)> apply;

  int64_t parameters() const {
    int64_t count = 0;
    for (const LayerWeight& weight : weights) count += element_count(weight.shape);
    return count;
  }
};

}  // namespace wafersim
