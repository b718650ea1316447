#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/layers/activations.h"
#include "graph/layers/layer.h"
#include "graph/layers/sliding.h"

// The parts of which the convolution layers are made.

namespace wafersim {

/// Reads `kernel_size`, `strides`, `dilation_rate` and `padding`.
Sliding read_convolution_windows(Section& arguments, const Shape& input);

/// A kernel that starts as in Keras, unless `<stem>_initializer` says otherwise.
LayerWeight read_kernel_weight(Section& arguments, std::string name, const Shape& shape,
                               std::string_view stem = {});

/// The flops of using each element of a kernel once at each place of a sample. A count that is past
/// the limit of a layer stays past it, and never overflows.
int64_t convolution_flops(const Shape& sample, const Shape& kernel);

/// The key `groups`, which must divide both counts.
int64_t read_groups(Section& arguments, int64_t channels, int64_t filters);

/// Gives the groups an axis of their own, before the last. A window could read them in place, but
/// then no group could be split over PEs.
ops::Value split_last(const ops::Value& x, int64_t groups);

/// With a kernel of shape [taps..., channels / groups, filters].
ops::Value convolve(const ops::Value& x, const ops::Value& kernel, const Sliding& sliding,
                    int64_t groups = 1);

/// Each channel by itself, with a kernel of shape [taps..., channels, multiplier].
ops::Value convolve_depthwise(const ops::Value& x, const ops::Value& kernel,
                              const Sliding& sliding);

/// Reads `use_bias` and `activation`, and puts them after a layer that has only its kernels.
Layer with_bias_and_activation(Section& arguments, Layer layer);

}  // namespace wafersim
