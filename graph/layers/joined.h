#pragma once

#include <vector>

namespace wafersim {

template <typename T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace wafersim
