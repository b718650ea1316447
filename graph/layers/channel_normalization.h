#pragma once

#include <optional>
#include <vector>

#include "base/setting.h"
#include "graph/layers/layer.h"

// What batch and group normalization share. Both take sums for each channel, and then scale and
// shift each channel, so that all else is work on short vectors.

namespace wafersim {

struct ChannelNormalization {
  int axis = 0;  ///< Of the channels, in a batch.
  double epsilon = 0;
  bool scale = true;   ///< The first weight is then gamma,
  bool center = true;  ///< and the next beta.

  /// Reads the arguments of these names, and adds the weights to a list.
  static ChannelNormalization read(Section& arguments, const Shape& input,
                                   std::vector<LayerWeight>& weights);

  struct Result {
    ops::Value output;
    ops::Value mean;  ///< In the master format, like the variance.
    ops::Value variance;
  };

  /// With statistics for each channel over the whole batch, or else for each sample over each of
  /// so many groups of channels. The backward pass keeps one tensor of the input's format.
  Result by_own_statistics(const LayerCall& call, std::optional<int64_t> groups) const;

  ops::Value by_given_statistics(const LayerCall& call, const ops::Value& mean,
                                 const ops::Value& variance) const;
};

}  // namespace wafersim
