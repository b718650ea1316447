#pragma once

#include <string>

#include "pe/format.h"

namespace wafersim {

/// The formats in which a layer works.
struct Policy {
  std::string name = "float32";
  Format compute = kFloat32;  ///< Of products, activations and their gradients.
  Format master = kFloat32;   ///< Of weights, optimizer state, updates, softmax and the loss.

  bool mixed() const { return compute != master; }
};

}  // namespace wafersim
