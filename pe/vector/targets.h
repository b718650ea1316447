#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wafersim {

/// The instruction sets that vector code can use on this machine, the best and usual one first.
std::vector<std::string> vector_targets();

/// While it lives, all threads use one of vector_targets(). No vector code may be running when it
/// is made or destroyed.
class ForcedVectorTarget {
 public:
  explicit ForcedVectorTarget(std::string_view name);
  ~ForcedVectorTarget();
  ForcedVectorTarget(const ForcedVectorTarget&) = delete;
  ForcedVectorTarget& operator=(const ForcedVectorTarget&) = delete;
};

}  // namespace wafersim
