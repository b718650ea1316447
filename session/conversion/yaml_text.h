#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/setting.h"

namespace wafersim {

/// A workload's text, with a line for each key of a section and for each layer. `remarks` are
/// comments for the lines of dotted keys.
std::string yaml_text(const Setting& workload, const std::map<std::string, std::string>& remarks);

/// One line, whatever the text holds.
std::string yaml_comment(std::string_view text);

}  // namespace wafersim
