#pragma once

#include <stdexcept>
#include <string>

/// What can be wrong with a node. The translator adds which node it is.
namespace wafersim::operators {

/// A form of an operator that no layer expresses. The text follows its name: "with 3 spatial axes".
struct Untranslatable : std::runtime_error {
  using runtime_error::runtime_error;
};

struct AcrossBatch : Untranslatable {
  AcrossBatch() : Untranslatable("across the samples of a batch") {}
};

/// A node that breaks its operator's rules.
struct Malformed : std::runtime_error {
  using runtime_error::runtime_error;
};

struct BeyondLimit : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Malformed(otherwise);
}

}  // namespace wafersim::operators
