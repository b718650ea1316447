#pragma once

#include <filesystem>
#include <string_view>

namespace wafersim {

/// The file that a foreign file names, such as its external data. Throws InputError unless it is a
/// regular file within the foreign file's own folder.
std::filesystem::path companion_of(const std::filesystem::path& foreign_file,
                                   std::string_view name);

}  // namespace wafersim
