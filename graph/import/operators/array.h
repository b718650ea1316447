#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/import/operators/node_graph.h"
#include "graph/import/operators/view.h"

namespace wafersim::operators {

/// A value of a graph: a view of a layer's output, or of a stored array.
struct Array {
  View view;
  ElementType type = ElementType::real;
  std::optional<int> layer;
  std::shared_ptr<const StoredArray> stored;
  /// Views of `stored` that one view could not express, the first first. Each of them, and then
  /// `view`, takes the elements of the one before in row-major order.
  std::vector<View> earlier;

  static Array of(std::shared_ptr<const StoredArray> stored);

  Shape shape() const { return view.shape(); }
  int rank() const { return static_cast<int>(view.axes.size()); }
  int64_t size() const { return element_count(shape()); }
  int64_t extent(int axis) const { return shape()[axis]; }
  /// Checks an axis that a node names, and counts a negative one from the end.
  int axis(int64_t given) const;

  bool is_stored() const { return stored != nullptr; }
  bool is_weight() const { return is_stored() && stored->learned; }
  bool is_trained() const { return is_weight() && !stored->frozen; }
  bool is_constant() const { return is_stored() && !stored->learned; }

  Array through(View other) const;
  /// As View::transposed.
  Array transposed(const std::vector<int>& order) const { return through(view.transposed(order)); }
  /// Without the repeats along the axes that have nothing else, apart from `kept`.
  Array compact(std::optional<int> kept = {}) const;
  /// Broadcast as in NumPy.
  Array expanded(const Shape& shape) const;
  Array with_rank(int rank) const;

  // The rest is for views of stored arrays.

  /// The same, with a view in row-major order.
  Array restarted() const;
  bool has_elements_of(const Array& other) const;
  /// Where each element lies in `stored`, in row-major order.
  void for_each_place(const std::function<void(int64_t)>& visit) const;
  void for_each_element(const std::function<void(double)>& visit) const;
};

/// A constant, which is kept only once along each axis on which it repeats.
Array constant(const Shape& shape, std::vector<double> elements, ElementType type);
inline Array number(double value, ElementType type = ElementType::real) {
  return constant({}, {value}, type);
}

/// The shape to which two broadcast.
Shape common_shape(const Shape& a, const Shape& b);

}  // namespace wafersim::operators
