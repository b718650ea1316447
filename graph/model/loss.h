#pragma once

#include <functional>
#include <span>

#include "base/setting.h"
#include "graph/layers/layer.h"

namespace wafersim {

/// A loss, for a model whose output has a known shape.
struct Loss {
  enum class Labels : uint8_t {
    class_numbers,  ///< From 0 to `classes` - 1, held as float32.
    like_output,    ///< A tensor of the output's shape.
  };
  /// When a prediction counts as right.
  enum class Accuracy : uint8_t {
    none,
    largest,    ///< Its largest element is at the label's class, or at the label's largest.
    threshold,  ///< It is above `threshold` exactly if its label is above a half.
  };

  /// PyTorch's mark for a token that does not count.
  static constexpr float kNoLabel = -100;

  Labels labels = Labels::like_output;
  Shape label_shape;    ///< Of one sample. Class numbers lack the output's last axis.
  int64_t classes = 0;  ///< The length of the output's last axis.
  Accuracy accuracy = Accuracy::none;
  float threshold = 0.5;
  bool may_skip = false;  ///< A class number may be kNoLabel.

  /// Each sample's loss, in `format`. Labels other than class numbers have that format too.
  std::function<ops::Value(const LayerOutput& output, const ops::Value& labels, Format format)>
      per_sample;
};

/// A transformer's: the softmax crossentropy of logits, over the tokens that have a label.
Loss token_loss(const Shape& output_shape);

/// Reads a name, or a map with `type` and the loss's arguments.
Loss read_loss(const Setting& setting, const Shape& output_shape);

/// The share of right predictions among some whole samples, for a loss that has an accuracy.
double share_correct(const Loss& loss, std::span<const float> predictions,
                     std::span<const float> labels);

}  // namespace wafersim
