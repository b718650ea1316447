#pragma once

#include <rapidcheck.h>

namespace wafersim::testing {

/// A number for a property test, from the whole range even in the first trials.
inline int pick(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

}  // namespace wafersim::testing
