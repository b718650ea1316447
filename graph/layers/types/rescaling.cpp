#include <fmt/core.h>

#include <algorithm>

#include "graph/layers/layer_type.h"
#include "graph/limits.h"
#include "graph/ops/ops.h"

namespace wafersim {
namespace {

/// Each takes a step of the map that picks among them.
constexpr int64_t kMostListed = 1024;

/// One number, or a list with one for each channel.
std::vector<double> read_by_channel(const Setting& setting, int64_t channels) {
  std::vector<double> numbers;
  for (const Setting& item : setting.is_list() ? setting.items() : std::vector{setting}) {
    numbers.push_back(item.number(-kLargestFloat, kLargestFloat));
  }
  if (numbers.size() != 1 && std::ssize(numbers) != channels) {
    setting.refuse(fmt::format("there are {} numbers for {} channels", numbers.size(), channels),
                   "give one number, or one for each place on the last axis");
  }
  refuse_above(kMostListed, static_cast<double>(numbers.size()), "numbers", setting);
  return numbers;
}

ops::Operand by_channel(const std::vector<double>& numbers, const ops::Value& x) {
  if (numbers.size() == 1) return numbers.front();
  const ops::Value channel = index(*x.builder, {std::ssize(numbers)}, 0);
  ops::Operand picked = numbers.front();
  for (size_t i = 1; i < numbers.size(); ++i) {
    picked = select(equal(channel, static_cast<double>(i)), numbers[i], picked);
  }
  return cast(*picked.value, x.format());
}

Layer read_rescaling(Section& arguments, const Shape& input) {
  const std::vector<double> scale = read_by_channel(arguments.require("scale"), input.back());
  const auto given = arguments.find("offset");
  const std::vector<double> offset =
      given ? read_by_channel(*given, input.back()) : std::vector{0.};
  const bool shifts = std::ranges::any_of(offset, [](double number) { return number != 0; });
  return {.output_shape = input, .apply = [=](const LayerCall& call) {
            const ops::Value scaled = call.input() * by_channel(scale, call.input());
            return LayerOutput{shifts ? scaled + by_channel(offset, scaled) : scaled};
          }};
}

}  // namespace

std::vector<LayerType> rescaling_layers() {
  return {{"rescaling",
           unary<read_rescaling>,
           {"Rescaling", R"({"scale": null, "offset": 0})", KerasMask::kept_in_keras3}}};
}

}  // namespace wafersim
