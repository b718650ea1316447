#include "graph/layers/arguments.h"

#include <fmt/core.h>
#include "base/text.h"

#include <algorithm>

namespace wafersim {

void refuse_at(Section& arguments, std::string_view key, std::string_view cause,
               std::string_view fix) {
  arguments.find(key).value_or(arguments.setting()).refuse(cause, fix);
}

void require_input_count(Section& arguments, const std::vector<Shape>& inputs, size_t least,
                         size_t most) {
  const bool too_few = inputs.size() < least;
  if (!too_few && inputs.size() <= most) return;
  const size_t limit = too_few ? least : most;
  const std::string_view bound = least == most ? "" : too_few ? "at least " : "at most ";
  refuse_at(arguments, "inputs",
            fmt::format("this layer takes {}{}, not {}", bound,
                        limit == 1 ? "one input" : fmt::format("{} inputs", limit), inputs.size()),
            too_few ? "name what it reads, as in inputs: [a, b]"
                    : "join them first, with an add or a concatenate layer");
}

void require_channels_last(Section& arguments) {
  const auto format = arguments.find("data_format");
  if (!format || lower_case(format->text()) == "channels_last") return;
  format->refuse("only channels_last is supported", "move the channels last with a permute layer");
}

LayerWeight read_weight(Section& arguments, LayerWeight weight, std::string_view stem) {
  if (stem.empty()) stem = weight.name;
  if (const auto given = arguments.find(fmt::format("{}_initializer", stem))) {
    weight.initializer = read_initializer(*given, weight.shape);
  }
  if (!weight.learned()) return weight;
  if (const auto given = arguments.find(fmt::format("{}_regularizer", stem))) {
    weight.regularizer = read_regularizer(*given);
  }
  return weight;
}

Activation read_optional_activation(Section& arguments) {
  const auto named = arguments.find("activation");
  return named ? read_activation(*named) : nullptr;
}

int read_axis(const Setting& setting, const Shape& sample) {
  const int rank = static_cast<int>(sample.size()) + 1;
  const int axis = static_cast<int>(setting.integer(-rank, rank - 1) + rank) % rank;
  if (axis == 0) setting.refuse("this layer cannot go across the batch", "use -1, the last axis");
  return axis;
}

int read_axis(Section& arguments, const Shape& sample) {
  const auto given = arguments.find("axis");
  return given ? read_axis(*given, sample) : static_cast<int>(sample.size());
}

std::vector<int> read_axes(Section& arguments, const Shape& input) {
  const auto given = arguments.find("axis");
  if (!given || !given->is_list()) return {read_axis(arguments, input)};
  std::vector<int> axes;
  for (const Setting& item : given->items()) axes.push_back(read_axis(item, input));
  std::ranges::sort(axes);
  if (axes.empty() || std::ranges::adjacent_find(axes) != axes.end()) {
    given->refuse("the list is empty or repeats an axis", "name each axis once, as in [-2, -1]");
  }
  return axes;
}

}  // namespace wafersim
