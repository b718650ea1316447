#pragma once

#include <string>
#include <vector>

#include "base/shape.h"
#include "pe/format.h"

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

  int64_t bytes() const { return element_count(shape) * format.bytes(); }
};

/// How an operation reads or writes a tensor as it walks its index space. The tensor repeats, or
/// is summed, along the axes that it does not name.
struct Access {
  TensorId tensor = 0;
  std::vector<int> axes;  ///< For each axis of the tensor, an axis of the space.

  bool operator==(const Access&) const = default;
};

}  // namespace wafersim
