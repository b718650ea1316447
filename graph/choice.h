#pragma once

#include <iterator>
#include <string_view>
#include <vector>

#include "base/setting.h"

namespace wafersim {

/// The row of a table whose `name` the setting gives. Any other is refused with the nearest.
const auto& choose(const Setting& name, const auto& table) {
  std::vector<std::string_view> names;
  names.reserve(std::size(table));
  for (const auto& row : table) names.push_back(row.name);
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
