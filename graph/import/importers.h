#pragma once

#include <filesystem>

#include "graph/import/translation.h"

namespace wafersim {

/// Whether this is another program's file, as against a workload, even if it cannot be read.
bool is_foreign(const std::filesystem::path& path);

/// Hands a foreign file to its importer. Any other file is an InputError.
Translation translate(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace wafersim
