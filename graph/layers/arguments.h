#pragma once

#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/layers/activations.h"
#include "graph/layers/layer.h"

// Arguments that many types of layer have.

namespace wafersim {

/// Refuses a layer at one of its keys, or as a whole if it lacks that key.
[[noreturn]] void refuse_at(Section& arguments, std::string_view key, std::string_view cause,
                            std::string_view fix);

void require_input_count(Section& arguments, const std::vector<Shape>& inputs, size_t least,
                         size_t most);

/// Accepts Keras's key `data_format` only with its default.
void require_channels_last(Section& arguments);

/// Changes a weight as `<stem>_initializer` and `<stem>_regularizer` say. The stem is by default
/// the weight's name.
LayerWeight read_weight(Section& arguments, LayerWeight weight, std::string_view stem = {});

/// The key `activation`; null if it is absent.
Activation read_optional_activation(Section& arguments);

/// One of a sample's axes, counted as in Keras: the batch is 0, and the last is -1. Returns its
/// place in a batch, from 1.
int read_axis(const Setting& setting, const Shape& sample);
/// The key `axis`, which is by default the last.
int read_axis(Section& arguments, const Shape& sample);
/// Likewise, but it may be a list. They come in rising order.
std::vector<int> read_axes(Section& arguments, const Shape& input);

}  // namespace wafersim
