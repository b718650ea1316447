#include "mapping/plan/lines.h"

#include <algorithm>
#include <ranges>

namespace wafersim {
namespace {

auto digits_of(const Layout& layout, Along line) {
  return layout.splits |
         std::views::filter([line](const Split& split) { return split.along == line; });
}

bool has_halo(const Split& split) {
  return split.before != 0 || split.after != 0 || split.divisor != 1;
}

/// The first and the last index of `wanted`'s block, from the start of `held`'s on the same tile;
/// or nothing if that is not the same on all tiles.
std::optional<std::pair<int64_t, int64_t>> reach_of(const Split& wanted, const Split& held) {
  if (has_halo(held) || held.axis != wanted.axis || held.period != wanted.period ||
      held.cycle != wanted.cycle || held.block * wanted.divisor != wanted.block) {
    return std::nullopt;
  }
  return std::pair(wanted.origin(0), wanted.origin(0) + wanted.extent() - 1);
}

/// Whether each digit of `held` has one in `wanted` that reaches at most `blocks` beyond it.
bool is_within(const Layout& held, const Layout& wanted, Along line, int64_t blocks) {
  return std::ranges::all_of(digits_of(held, line), [&](const Split& ours) {
    return std::ranges::any_of(digits_of(wanted, line), [&](const Split& theirs) {
      const auto reach = reach_of(theirs, ours);
      const int64_t beyond = ours.period == 1 ? blocks * ours.block : 0;
      return ours == theirs ||
             (reach && reach->first >= -beyond && reach->second < ours.block + beyond);
    });
  });
}

/// What the splits before this one leave of its axis.
int64_t extent_under(const Layout& layout, const Shape& shape, const Split& split) {
  int64_t extent = shape[split.axis];
  for (const Split* outer = layout.splits.data(); outer != &split; ++outer) {
    if (outer->axis == split.axis) extent = std::min(extent, outer->block);
  }
  return extent;
}

}  // namespace

bool serves(const Layout& held, const Layout& wanted, Along line) {
  return is_within(held, wanted, line, 0);
}

bool gathers(const Layout& held, const Layout& wanted, Along line) {
  return std::ranges::any_of(digits_of(held, line), [&](const Split& ours) {
    return std::ranges::count(wanted.splits, ours.axis, &Split::axis) == 0;
  });
}

bool adds_near_halo(const Layout& held, const Layout& wanted, Along line) {
  const auto count = std::ranges::distance(digits_of(held, line));
  return count == std::ranges::distance(digits_of(wanted, line)) &&
         static_cast<size_t>(count) == shared_digits(held, wanted, line) + 1 &&
         is_within(held, wanted, line, 1);
}

size_t shared_digits(const Layout& a, const Layout& b, Along line) {
  auto theirs = digits_of(b, line);
  auto other = theirs.begin();
  size_t count = 0;
  int64_t cycle = 0;
  for (const Split& ours : digits_of(a, line)) {
    if (other == theirs.end() || ours != *other++ || ours.cycle != cycle) break;
    cycle = ours.period;
    ++count;
  }
  return count;
}

Layout with_digits(Layout layout, Along line, size_t digits) {
  size_t seen = 0;
  std::erase_if(layout.splits,
                [&](const Split& split) { return split.along == line && seen++ >= digits; });
  return layout;
}

Layout moved_along(const Layout& held, const Layout& wanted, Along line) {
  Layout moved = held.without(line);
  for (const Split& split : digits_of(wanted, line)) {
    const auto clashes = [&](const Split& other) {
      return other.axis == split.axis && other.along != Along::share;
    };
    if (std::ranges::none_of(moved.splits, clashes)) moved.splits.push_back(split);
  }
  return moved;
}

int span_of(const Layout& layout, const Shape& shape, Along line, size_t digits) {
  int64_t room = line == Along::x ? layout.area.width : layout.area.height;
  int64_t passed = 0;
  int64_t cycle = 0;
  size_t seen = 0;
  for (const Split& split : digits_of(layout, line)) {
    // The blocks of a digit that lacks the one above it come round again and again.
    if (split.cycle != cycle) break;
    const int64_t last_digit = room / split.period - 1;
    room = cycle = split.period;
    if (seen++ >= digits && split.axis != Split::kFirstCopy) {
      const int64_t last = (extent_under(layout, shape, split) - 1) * split.divisor + split.before;
      passed += std::clamp<int64_t>(last / split.block, 0, last_digit) * split.period;
    }
  }
  return static_cast<int>(passed + room);
}

void keep_first_copy(Layout& layout, Along line) {
  int64_t copies = line == Along::x ? layout.area.width : layout.area.height;
  int64_t cycle = 0;
  for (const Split& split : digits_of(layout, line)) copies = cycle = split.period;
  if (copies > 1)
    layout.splits.push_back({.axis = Split::kFirstCopy, .along = line, .cycle = cycle});
}

bool sums_along(const Layout& work, const Access& output, Along line) {
  return std::ranges::any_of(digits_of(work, line), [&](const Split& split) {
    return std::ranges::count(output.axes, split.axis) == 0;
  });
}

}  // namespace wafersim
