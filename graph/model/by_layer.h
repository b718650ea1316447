#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/setting.h"

namespace wafersim {

/// The values of a map whose keys are among these names of layers. It is for maps with so many
/// possible keys that a Section, which searches them all for each, would be slow.
std::map<std::string, Setting> read_by_layer(const Setting& map,
                                             std::span<const std::string_view> names);

}  // namespace wafersim
