#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/shape.h"
#include "pe/format.h"
#include "pe/sparsity.h"

namespace wafersim {

using TensorId = int;

enum class Lifetime : uint8_t {
  input,      ///< The host gives it for each step.
  variable,   ///< Kept from step to step.
  temporary,  ///< Made and used within a step.
  output,     ///< Made in a step, and given to the host.
};

/// What memory is spent on.
enum class MemoryKind : uint8_t { weights, gradients, optimizer, activations, buffers, code };
inline constexpr int kMemoryKinds = 6;

/// A tensor without its values, which are in row-major order.
struct Tensor {
  std::string name;
  Shape shape;
  Format format;
  Lifetime lifetime = Lifetime::temporary;
  MemoryKind kind = MemoryKind::activations;
  bool batched = false;  ///< Its first axis is the batch.
  int layer = 0;
  SparsityMask mask;  ///< Whatever writes the tensor writes 0 where this keeps nothing.
  /// If not 0, what is written to it is rounded stochastically, with the noise of this number.
  int dither = 0;
  /// An input that the engines set: 1 once anything in the step has overflowed or made a NaN.
  bool is_status_flag = false;

  int64_t bytes() const { return element_count(shape) * format.bytes(); }
};

/// Reads an axis of a tensor at (stride * i + dilation * j + offset) / divisor, where i runs along
/// the axis of the space that the access names for it and j along `tap`. Where that is no whole
/// number or lies outside the tensor there is padding: minus infinity for a reduction by maximum,
/// and otherwise 0. Convolutions, pooling, padding and slices are windows, as are their gradients.
struct Window {
  static constexpr int kNoTap = -1;
  static constexpr int64_t kPadding = -1;

  int axis = 0;  ///< Of the tensor.
  int64_t stride = 1;
  int tap = kNoTap;      ///< An axis of the space.
  int64_t dilation = 1;  ///< May be negative, unlike the stride and the divisor.
  int64_t offset = 0;
  int64_t divisor = 1;

  bool operator==(const Window&) const = default;

  /// The index along an axis of this extent, or kPadding. With no tap, j is 0.
  int64_t index(int64_t i, int64_t j, int64_t extent) const {
    const int64_t scaled = stride * i + dilation * j + offset;
    const bool inside = scaled >= 0 && scaled % divisor == 0 && scaled / divisor < extent;
    return inside ? scaled / divisor : kPadding;
  }
};

/// One place in so many meets an element through all of these windows, away from the edges.
inline int64_t spacing_of(const std::vector<Window>& windows) {
  int64_t spacing = 1;
  for (const Window& window : windows) spacing *= window.divisor;
  return spacing;
}

/// How an operation reads or writes a tensor as it walks its index space. The tensor repeats, or
/// is summed, along the axes that it does not name.
struct Access {
  TensorId tensor = 0;
  std::vector<int> axes;  ///< For each axis of the tensor, an axis of the space.
  /// Only on inputs, at most one for each axis of the tensor, and never on or along the batch.
  std::vector<Window> windows;

  bool operator==(const Access&) const = default;

  /// Whether the element changes along an axis of the space.
  bool varies_along(int axis) const {
    return std::ranges::count(axes, axis) + std::ranges::count(windows, axis, &Window::tap) > 0;
  }
};

}  // namespace wafersim
