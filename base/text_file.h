#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace wafersim {

/// As read_file_unpacked, but in UTF-8. A byte order mark tells UTF-16 and UTF-32, and other text
/// that is not UTF-8 is taken for Windows-1252, in which Excel saves CSV.
std::string read_text_file(const std::filesystem::path& file, int64_t most_bytes);

}  // namespace wafersim
