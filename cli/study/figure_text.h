#pragma once

#include <string>
#include <string_view>

#include "session/result/json.h"

namespace wafersim {

/// A cell of a study for people, in the unit that its key's name implies: "32 KiB", "23.2 kW".
std::string figure_text(std::string_view key, const Json& value);

}  // namespace wafersim
