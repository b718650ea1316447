#include "pe/layout.h"

#include <algorithm>
#include <array>

namespace wafersim {
namespace {

/// The indices that a window reads while its main axis goes through the blocks of a split.
Split seen_through(Split split, const Window& window, const Shape& space) {
  const int64_t reach =
      window.tap == Window::kNoTap ? 0 : window.dilation * (space[window.tap] - 1);
  split.block *= window.stride;
  split.before = -window.offset - std::min<int64_t>(reach, 0);
  split.after = window.offset + std::max<int64_t>(reach, 0) + 1 - window.stride;
  split.divisor = window.divisor;
  return split;
}

int64_t position_along(Along along, const Place& place, const Rect& area) {
  const std::array<int64_t, 4> positions{place.tile.x - area.x, place.tile.y - area.y, place.turn,
                                         place.share};
  return positions[static_cast<int>(along)];
}

}  // namespace

bool Layout::is_split(Along along) const {
  return std::ranges::find(splits, along, &Split::along) != splits.end();
}

std::vector<Split> Layout::splits_along(Along along) const {
  std::vector<Split> found;
  std::ranges::copy_if(splits, std::back_inserter(found),
                       [&](const Split& split) { return split.along == along; });
  return found;
}

Layout Layout::without(Along along) const {
  Layout rest = *this;
  std::erase_if(rest.splits, [&](const Split& split) { return split.along == along; });
  return rest;
}

Layout Layout::of_operand(const Shape& space, const std::vector<int>& axes,
                          const std::vector<Window>& windows) const {
  Layout layout{.area = area};
  layout.splits.reserve(splits.size());
  for (Split split : splits) {
    const auto found = std::ranges::find(axes, split.axis);
    if (found == axes.end()) continue;
    split.axis = static_cast<int>(found - axes.begin());
    const auto window = std::ranges::find(windows, split.axis, &Window::axis);
    layout.splits.push_back(window == windows.end() ? split : seen_through(split, *window, space));
  }
  return layout;
}

Block Layout::block(const Shape& shape, const Place& place) const {
  Block block{Box::whole(shape), Box::whole(shape)};
  bool is_empty = false;
  for (const Split& split : splits) {
    const int64_t position = position_along(split.along, place, area);
    const int64_t digit = split.digit(position);
    is_empty |= position < 0 || (split.axis == Split::kFirstCopy && digit > 0);
    if (split.axis == Split::kFirstCopy) continue;

    int64_t& origin = block.padded.origin[split.axis];
    int64_t& first_valid = block.valid.origin[split.axis];
    const int64_t end_of_valid = first_valid + block.valid.extent[split.axis];
    origin += split.origin(digit);
    block.padded.extent[split.axis] = split.extent();
    first_valid = std::max(first_valid, origin);
    block.valid.extent[split.axis] =
        std::max<int64_t>(std::min(end_of_valid, origin + split.extent()) - first_valid, 0);
  }
  // A box without axes has one element.
  if (is_empty) block.valid = Box{.rank = std::max(block.valid.rank, 1)};
  return block;
}

bool Layout::follows_another(const std::vector<int>& kept_axes, const Place& place) const {
  return std::ranges::any_of(splits, [&](const Split& split) {
    return std::ranges::count(kept_axes, split.axis) == 0 &&
           split.digit(position_along(split.along, place, area)) > 0;
  });
}

Shape Layout::block_shape(Shape shape) const {
  for (const Split& split : splits) {
    if (split.axis != Split::kFirstCopy) shape[split.axis] = split.extent();
  }
  return shape;
}

}  // namespace wafersim
