#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/import/operators/arrangement.h"
#include "graph/import/operators/operator.h"
#include "graph/import/operators/storing.h"

// What one family of operators offers the others. Each works on any arrays, gives a constant if
// they are all constants, and otherwise adds layers.

namespace wafersim::operators {

/// A formula of `a`, `b` and so on. Its type is by default that of the first operand.
Array compute(Context& c, std::string_view formula, const std::vector<Array>& operands,
              std::optional<ElementType> type = {});

Array slice(Context& c, const Array& x, int axis, int64_t start, int64_t count, int64_t step = 1);
Array concatenate(Context& c, std::vector<Array> parts, int axis);
/// With zeros on the spatial axes: for each, those before and after.
Array pad_image(Context& c, const Array& x, const std::vector<Shape>& margins);
/// As NumPy's.
Array take(Context& c, const Array& x, const Array& indices, int axis);

/// A factor of a product, with a letter for each axis.
struct Term {
  Array array;
  std::string letters;
};

Array contract(Context& c, Term a, Term b, const std::string& result);
Array matmul(Context& c, const Array& a, const Array& b);
/// Multiplies one axis into the first of a matrix, whose second takes its place.
Array transform_axis(Context& c, const Array& x, int axis, const Array& matrix);

/// By a `function` of the reduce layer. The axes stay, with one element.
Array reduce(Context& c, const std::string& function, const Array& x, const std::vector<int>& axes);
Array softmax(Context& c, const Array& x, int axis);

/// Checks the axes that a node names, and counts negative ones from the end.
std::vector<int> axes_of(const Array& x, const Shape& given);
/// Those from `first` to the last.
std::vector<int> axes_from(const Array& x, int first);
/// The shape with `middle` in place of the axes from `first` up to `end`.
Shape spliced(Shape shape, int first, int end, const Shape& middle);
/// The number of elements along those axes.
int64_t size_between(const Array& x, int first, int end);
/// A constant that, if it is large, waits until it is read. So a graph that passes the limit on
/// constants is refused before the work is done, and a run that only times never does it.
Array constant_when_read(Context& c, const Shape& shape, ElementType type,
                         const std::function<std::vector<double>()>& make_elements);
/// A constant whose elements follow from their places in row-major order.
Array tabulate(Context& c, const Shape& shape, ElementType type,
               const std::function<double(int64_t)>& element);

}  // namespace wafersim::operators
