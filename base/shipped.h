#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The YAML files that come with wafersim. They are in ../share/wafersim from an installed
// executable, and otherwise in the source tree that it was built from.

namespace wafersim {

enum class Shipped : uint8_t { chip, workload, study };

/// Sorted, and without ".yaml".
std::vector<std::string> shipped_names(Shipped kind);
std::filesystem::path shipped_file(Shipped kind, std::string_view name);

/// The shipped file called `name` or else `file`, which is the same word taken as a path. If there
/// is neither, an InputError at `origin` suggests a name.
std::filesystem::path shipped_or_own_file(Shipped kind, std::string_view name,
                                          const std::filesystem::path& file, const Origin& origin);

/// The folder that holds `share/wafersim`, if that is not the one above the executable's.
void set_install_prefix(const std::filesystem::path& prefix);

}  // namespace wafersim
