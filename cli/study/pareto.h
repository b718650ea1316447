#pragma once

#include <span>
#include <vector>

namespace wafersim {

/// A point's objectives. For each, less is better.
using Costs = std::vector<double>;

/// For each point, whether no other is as good in every way and better in one.
std::vector<bool> on_pareto_front(std::span<const Costs> points);

}  // namespace wafersim
