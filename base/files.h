#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace wafersim {

/// Throws an InputError that says why, unless `file` can be opened and is not a folder.
void require_readable(const std::filesystem::path& file);

/// All the bytes of a file. More than `most_bytes` is an InputError, like any failure to read.
std::string read_file(const std::filesystem::path& file, int64_t most_bytes);
/// Likewise, but a gzip file is unpacked, whatever its name. The limit is on the unpacked bytes.
std::string read_file_unpacked(const std::filesystem::path& file, int64_t most_bytes);

/// Replaces `file` whole or not at all, even if the process is killed or the power fails. Makes
/// missing folders. A full disk or a read-only folder is an InputError.
void write_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace wafersim
