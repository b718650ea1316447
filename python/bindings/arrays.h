#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/shape.h"
#include "python/bindings/bindings.h"
#include "session/driven/given_rows.h"

namespace wafersim {

template <typename T>
using ArrayIn = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <typename T>
using ArrayOut = nb::ndarray<nb::numpy, T>;

template <typename T>
Shape shape_of(const ArrayIn<T>& array) {
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

inline std::vector<float> copy_of(const ArrayIn<float>& array) {
  return {array.data(), array.data() + array.size()};
}

/// Valid for as long as the arrays are.
inline std::vector<GivenArray> views_of(const std::vector<ArrayIn<float>>& arrays) {
  std::vector<GivenArray> views;
  views.reserve(arrays.size());
  for (const auto& array : arrays) views.push_back({shape_of(array), {array.data(), array.size()}});
  return views;
}

/// The array takes over the values' memory.
template <typename T>
ArrayOut<T> array_of(std::vector<T> values, const Shape& shape) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(owned.get(),
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  const std::vector<size_t> extents(shape.begin(), shape.end());
  return {owned.release()->data(), extents.size(), extents.data(), owner};
}

}  // namespace wafersim
