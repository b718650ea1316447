#pragma once

#include "base/error.h"

namespace wafersim {

/// A key that its map does not have, as against a bad value of one that it has.
class UnknownKey : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace wafersim
