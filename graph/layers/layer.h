#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/layers/initializer.h"
#include "graph/layers/regularizer.h"
#include "graph/ops/builder.h"
#include "graph/policy.h"

namespace wafersim {

struct LayerWeight {
  enum class Use : uint8_t {
    cast,    ///< Trained. The layer gets it in the policy's compute format.
    master,  ///< Trained. The layer gets it as it is kept, as a normalization does its scale.
    state,   ///< As it is kept, and changed only by LayerOutput::updates.
    fixed,   ///< A constant, which is no parameter. The layer gets it in the compute format.
  };

  std::string name;  ///< Keras's, such as `kernel`.
  Shape shape;
  Initializer initializer;
  Use use = Use::cast;
  /// If not empty, this is the weight of the same name and shape that an earlier layer has.
  std::string owner;
  std::optional<Regularizer> regularizer;
  std::string alias;      ///< What the owner calls it, if not the same.
  bool computed = false;  ///< It is the owner's output, and no weight of the owner's.
  bool frozen = false;    ///< Training leaves it as it is, whatever it does to the layer's others.
  bool is_elementwise = false;  ///< It is no factor of a product, whatever its name.

  bool borrowed() const { return !owner.empty(); }
  bool learned() const { return use == Use::cast || use == Use::master; }
  const std::string& name_at_owner() const { return alias.empty() ? name : alias; }
  /// A factor of a product, by Keras's naming: no embedding, bias or scale.
  bool is_kernel() const { return !is_elementwise && name.ends_with("kernel"); }
};

/// What a softmax or sigmoid was given, from which a crossentropy is computed without clipping.
struct Logits {
  enum class Of : uint8_t { softmax, sigmoid };

  Of of;
  ops::Value value;
};

struct LayerOutput {
  struct Update {
    size_t weight;  ///< Its place among the layer's weights.
    ops::Value next;
  };

  ops::Value value;
  std::optional<Logits> logits;
  std::vector<Update> updates;  ///< Of state, in training.
  /// Added to each sample's loss. Each is one number, or one for each sample, in any format.
  std::vector<ops::Value> loss_terms;
};

/// One use of a layer. Inputs are stored tensors with the batch first. Unless the layer says
/// otherwise, they and the weights have the policy's compute format, as will the output.
struct LayerCall {
  std::vector<ops::Value> inputs;
  std::vector<ops::Value> weights;
  Policy policy;
  bool training = false;
  bool trainable = true;
  int layer = 0;  ///< Its place in the model.

  const ops::Value& input() const { return inputs.front(); }
  Shape batch_of(Shape sample) const {
    sample.insert(sample.begin(), input().shape.front());
    return sample;
  }
};

/// What a layer can read: one of the model's inputs, or an earlier layer.
struct ModelNode {
  enum class Kind : uint8_t { input, layer };

  Kind kind = Kind::layer;
  int number = 0;

  bool is_input() const { return kind == Kind::input; }
};

/// A layer whose arguments have been read. Its shapes are those of one sample.
struct Layer {
  /// What happens to the elements. A layer that computes none takes any format, and keeps it.
  enum class Work : uint8_t { computes, moves, reshapes };
  /// An input that holds ids or a mask: whole numbers from 0 to `count` - 1, or any if there is no
  /// count. It is never cast.
  struct Ids {
    size_t input = 0;
    std::optional<int64_t> count;
  };

  std::string name;
  std::vector<ModelNode> inputs;  ///< ModelBuilder fills this in.
  Shape output_shape;
  std::vector<LayerWeight> weights;
  bool trainable = true;
  bool exact = false;            ///< It works in float32 under every policy, as whole numbers need.
  int64_t flops_per_sample = 0;  ///< Of the forward products, at two for a multiply-add.
  Work work = Work::computes;
  std::vector<Ids> ids;
  /// While it is trained, a sample's output depends on the rest of its batch.
  bool mixes_samples = false;
  /// It is computed once in a step, as a batch of one that all samples share. Unless the layer says
  /// so itself, ModelBuilder makes this true if it is for all the inputs.
  std::optional<bool> once;
  std::optional<int64_t> expert_capacity;  ///< The tokens that an expert takes from each sample.
  std::function<LayerOutput(const LayerCall&)> apply;

  /// Without constants, and those that it borrows.
  int64_t parameters() const {
    int64_t count = 0;
    for (const LayerWeight& weight : weights) {
      if (weight.borrowed() || weight.use == LayerWeight::Use::fixed) continue;
      count += element_count(weight.shape);
    }
    return count;
  }
};

}  // namespace wafersim
