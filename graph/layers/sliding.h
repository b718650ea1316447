#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/setting.h"
#include "graph/ops/builder.h"

// What convolutions, pooling and up-sampling share. Their samples are some spatial axes and then
// the channels.

namespace wafersim {

/// How a window moves along one spatial axis. The last four are as in a Window.
struct SlidingAxis {
  int64_t places = 1;  ///< Of the output.
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t offset = 0;
  int64_t divisor = 1;
};

struct Sliding {
  std::vector<SlidingAxis> axes;

  /// The places, and then `channels`.
  Shape output_shape(int64_t channels) const;
  /// The taps, and then `rest`.
  Shape kernel_shape(const Shape& rest = {}) const;
};

/// The index space of an op that slides: the batch, the places, a summed axis if there is one, the
/// taps, and whatever is added after them.
class SlidingSpace {
 public:
  SlidingSpace(int64_t batch, const Sliding& sliding, std::optional<int64_t> summed = {});

  int summed() const { return static_cast<int>(places_.size()); }
  /// Returns the new axis.
  int add(int64_t extent);

  /// The batch, the places, and then these.
  std::vector<int> places_and(const std::vector<int>& rest) const;
  /// A batch of samples under the windows. What follows their spatial axes follows `channels`.
  ops::Value samples(const ops::Value& x, const std::vector<int>& channels) const;
  /// A tensor whose axes are the taps and then `rest`.
  ops::Value kernel(const ops::Value& weight, const std::vector<int>& rest) const;

 private:
  Shape shape_;
  std::vector<int> places_;
  std::vector<int> taps_;
  std::vector<Window> windows_;
};

/// For each of the output's places, the sum over the taps of a view that varies along nothing else.
/// Its space has the channels last and no summed axis. The result broadcasts against the output.
ops::Value sum_over_taps(const ops::Value& view);

/// Refuses samples that have another number of spatial axes, or their channels first.
void require_spatial_axes(Section& arguments, const Shape& input, int count);

/// One number for all the spatial axes of a sample, or a list with one for each.
Shape read_sizes(const Setting& setting, const Shape& input, int64_t least = 1);
Shape read_sizes(Section& arguments, std::string_view key, const Shape& input, int64_t fallback);

enum class Padding : uint8_t { valid, same, causal };

/// The key `padding`.
Padding read_padding(Section& arguments, bool may_be_causal);

/// Places windows as the key `padding` says: by a name as Keras does, or by a pair of margins for
/// each axis. Refuses a window that does not fit.
Sliding place_windows(Section& arguments, const Shape& input, const Shape& taps,
                      const Shape& strides, const Shape& dilations, bool may_be_causal);

}  // namespace wafersim
