#include "graph/import/operators/array.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/import/operators/faults.h"

namespace wafersim::operators {
namespace {

/// If each block of `extent` × `inner` elements repeats its first `inner`, keeps only those.
bool drop_repeats(std::vector<double>& elements, int64_t extent, int64_t inner) {
  for (auto block = elements.begin(); block != elements.end(); block += extent * inner) {
    if (!std::equal(block + inner, block + extent * inner, block)) return false;
  }
  std::vector<double> kept;
  for (auto block = elements.begin(); block != elements.end(); block += extent * inner) {
    kept.insert(kept.end(), block, block + inner);
  }
  elements = std::move(kept);
  return true;
}

}  // namespace

Array Array::of(std::shared_ptr<const StoredArray> stored) {
  return {
      .view = View::row_major(stored->shape), .type = stored->type, .stored = std::move(stored)};
}

int Array::axis(int64_t given) const {
  if (given < -rank() || given >= rank()) {
    throw Malformed(fmt::format("the shape {} has no axis {}", shape(), given));
  }
  return static_cast<int>(given < 0 ? given + rank() : given);
}

Array Array::through(View other) const { return {std::move(other), type, layer, stored, earlier}; }

Array Array::compact(std::optional<int> kept) const {
  Array result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (axis != kept && view.repeats_along(axis)) result.view.axes[axis].clear();
  }
  return result;
}

Array Array::with_rank(int rank) const {
  require(rank >= this->rank(), "an input has too many axes");
  Array result = *this;
  result.view.axes.insert(result.view.axes.begin(), rank - this->rank(), {});
  return result;
}

Array Array::expanded(const Shape& shape) const {
  const Shape target = common_shape(this->shape(), shape);
  Array result = with_rank(static_cast<int>(target.size()));
  for (size_t axis = 0; axis < target.size(); ++axis) {
    std::vector<Factor>& factors = result.view.axes[axis];
    if (factors.empty() && target[axis] != 1) factors = {{target[axis], 0}};
  }
  return result;
}

Array Array::restarted() const {
  constexpr size_t kMostViews = 16;
  if (earlier.size() == kMostViews) throw BeyondLimit("an array is rearranged too many times");
  Array result = through(View::row_major(shape()));
  result.earlier.push_back(view);
  return result;
}

bool Array::has_elements_of(const Array& other) const {
  return stored == other.stored && earlier == other.earlier && shape() == other.shape() &&
         view.offset == other.view.offset && view.runs() == other.view.runs();
}

void Array::for_each_place(const std::function<void(int64_t)>& visit) const {
  if (earlier.empty()) return view.for_each_place(visit);
  view.for_each_place([&](int64_t place) {
    for (const View& before : earlier | std::views::reverse) place = before.place_of(place);
    visit(place);
  });
}

void Array::for_each_element(const std::function<void(double)>& visit) const {
  const StoredArray::Reader read = stored->open();
  for_each_place([&](int64_t place) { visit(read(place)); });
}

Array constant(const Shape& shape, std::vector<double> elements, ElementType type) {
  Shape kept = shape;
  for (size_t axis = 0; axis < shape.size() && !elements.empty(); ++axis) {
    const int64_t inner = element_count({shape.begin() + axis + 1, shape.end()});
    if (shape[axis] > 1 && drop_repeats(elements, shape[axis], inner)) kept[axis] = 1;
  }
  auto read = [held = std::make_shared<const std::vector<double>>(std::move(elements))](
                  int64_t place) { return (*held)[place]; };
  const StoredArray stored{.shape = kept, .type = type, .open = [read] { return read; }};
  return Array::of(std::make_shared<const StoredArray>(stored)).expanded(shape);
}

Shape common_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return common_shape(b, a);
  Shape common = a;
  auto extent = common.end() - std::ssize(b);
  for (const int64_t given : b) {
    if (*extent == 1) *extent = given;
    if (given != *extent++ && given != 1) {
      throw Malformed(fmt::format("the shapes {} and {} do not broadcast", a, b));
    }
  }
  check_shape(common);
  return common;
}

}  // namespace wafersim::operators
