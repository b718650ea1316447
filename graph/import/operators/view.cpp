#include "graph/import/operators/view.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "graph/import/operators/faults.h"
#include "graph/limits.h"

namespace wafersim::operators {
namespace {

constexpr size_t kMostAxes = 16;

void walk(std::span<const Factor> runs, int64_t start, const std::function<void(int64_t)>& visit) {
  if (runs.empty()) return visit(start);
  for (int64_t i = 0; i < runs[0].extent; ++i) {
    walk(runs.subspan(1), start + i * runs[0].stride, visit);
  }
}

}  // namespace

void check_shape(const Shape& shape) {
  if (shape.size() > kMostAxes) {
    throw BeyondLimit(
        fmt::format("{} axes are more than the limit of {}", shape.size(), kMostAxes));
  }
  double elements = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) throw Malformed(fmt::format("the shape {} has a negative size", shape));
    elements *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (elements <= kMaxWeightElements) return;
  throw BeyondLimit(fmt::format("the shape {} has more elements than the limit of {}", shape,
                                kMaxWeightElements));
}

View View::row_major(const Shape& shape) {
  check_shape(shape);
  View view{std::vector<std::vector<Factor>>(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) view.axes[axis] = {{shape[axis], stride}};
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return view;
}

Shape View::shape() const {
  Shape shape(axes.size(), 1);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (const Factor& factor : axes[axis]) shape[axis] *= factor.extent;
  }
  return shape;
}

std::vector<Factor> View::runs() const {
  std::vector<Factor> all;
  for (const Factor& next : axes | std::views::join) {
    if (!all.empty() && !all.back().is_batch && !next.is_batch &&
        all.back().stride == next.stride * next.extent) {
      all.back() = {all.back().extent * next.extent, next.stride};
    } else {
      all.push_back(next);
    }
  }
  return all;
}

bool View::repeats_along(int axis) const {
  return std::ranges::all_of(axes[axis],
                             [](const Factor& each) { return each.repeats() && each.extent > 0; });
}

std::optional<BatchPlace> View::batch_place() const {
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    for (int64_t outer = 1; const Factor& factor : axes[axis]) {
      if (factor.is_batch) return BatchPlace{axis, outer};
      outer *= factor.extent;
    }
  }
  return {};
}

View View::transposed(const std::vector<int>& order) const {
  View view{.offset = offset};
  for (const int axis : order) view.axes.push_back(axis < 0 ? std::vector<Factor>() : axes[axis]);
  return view;
}

std::optional<View> View::reshaped(const Shape& shape) const {
  if (element_count(shape) == 0) return row_major(shape);
  std::vector<Factor> left = runs();
  auto next = left.begin();
  View view{.offset = offset};
  for (int64_t needed : shape) {
    std::vector<Factor>& axis = view.axes.emplace_back();
    while (needed > 1) {
      if (needed % next->extent == 0) {
        axis.push_back(*next++);
      } else if (next->extent % needed == 0 && !next->is_batch) {
        next->extent /= needed;
        axis.push_back({needed, next->stride * next->extent});
      } else {
        return {};
      }
      needed /= axis.back().extent;
    }
  }
  return view;
}

int64_t View::place_of(int64_t number) const {
  int64_t place = offset;
  for (const std::vector<Factor>& axis : axes | std::views::reverse) {
    for (const Factor& factor : axis | std::views::reverse) {
      place += number % factor.extent * factor.stride;
      number /= factor.extent;
    }
  }
  return place;
}

void View::for_each_place(const std::function<void(int64_t)>& visit) const {
  if (element_count(shape()) > 0) walk(runs(), offset, visit);
}

}  // namespace wafersim::operators
