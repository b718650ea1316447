#pragma once

#include <filesystem>

#include "base/setting.h"
#include "graph/import/translation.h"

namespace wafersim {

/// A translated tree, to be read as a workload is. Nobody has seen it as text, so a complaint about
/// a value names the foreign file and, within a map that has a `name`, that layer.
Setting setting_of(const Tree& tree, const std::filesystem::path& foreign_file);

}  // namespace wafersim
