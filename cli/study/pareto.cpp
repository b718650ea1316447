#include "cli/study/pareto.h"

#include <algorithm>
#include <functional>

namespace wafersim {
namespace {

bool beats(const Costs& one, const Costs& other) {
  return std::ranges::equal(one, other, std::less_equal()) && one != other;
}

/// Points that are halved again and again, by each objective in turn. Comparing all pairs would be
/// quadratic when most are on the front.
class CostTree {
 public:
  CostTree(std::span<const Costs*> points, size_t objective) : best_(*points.front()) {
    if (points.size() == 1) return;
    const size_t half = points.size() / 2;
    std::ranges::nth_element(points, points.begin() + std::ptrdiff_t(half), {},
                             [&](const Costs* point) { return (*point)[objective]; });
    const size_t next = (objective + 1) % best_.size();
    halves_.reserve(2);
    for (const auto part : {points.first(half), points.subspan(half)}) {
      std::ranges::transform(best_, halves_.emplace_back(part, next).best_, best_.begin(),
                             std::ranges::min);
    }
  }

  bool has_better_than(const Costs& point) const {
    if (!beats(best_, point)) return false;
    return halves_.empty() || halves_[0].has_better_than(point) ||
           halves_[1].has_better_than(point);
  }

 private:
  Costs best_;  ///< Of each objective among the points.
  std::vector<CostTree> halves_;
};

}  // namespace

std::vector<bool> on_pareto_front(std::span<const Costs> points) {
  if (points.empty()) return {};
  std::vector<const Costs*> all;
  for (const Costs& point : points) all.push_back(&point);
  const CostTree tree(all, 0);
  std::vector<bool> on_front;
  for (const Costs& point : points) on_front.push_back(!tree.has_better_than(point));
  return on_front;
}

}  // namespace wafersim
