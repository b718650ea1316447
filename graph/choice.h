#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/setting.h"

namespace wafersim {

/// The row of a table whose `name` the setting gives. Any other is refused with the nearest.
template <typename Row, size_t N>
const Row& choose(const Setting& name, const Row (&table)[N]) {
  std::array<std::string_view, N> names;
  std::ranges::transform(table, names.begin(), &Row::name);
  return table[name.choice(names)];
}

/// Something that is written either as `adam` or as `{type: adam, beta_1: 0.8}`.
struct TypeWithArguments {
  explicit TypeWithArguments(const Setting& setting)
      : arguments(setting.is_map() ? setting : Setting::parse("{}", setting.origin().source)),
        type(setting.is_map() ? arguments.require("type") : setting) {}

  Section arguments;
  Setting type;
};

}  // namespace wafersim
