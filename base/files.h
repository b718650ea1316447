#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/temporary.h"

namespace wafersim {

/// Throws an InputError that says why, unless `file` can be opened and is not a folder.
void require_readable(const std::filesystem::path& file);

/// All the bytes of a file. More than `most_bytes` is an InputError, like any failure to read.
std::string read_file(const std::filesystem::path& file, int64_t most_bytes);
/// Likewise, but a gzip file is unpacked, whatever its name. The limit is on the unpacked bytes.
std::string read_file_unpacked(const std::filesystem::path& file, int64_t most_bytes);

/// Replaces `file` whole or not at all, even if the process is killed or the power fails. Makes
/// missing folders, and follows a link. A pipe or a device just gets the bytes. A full disk or a
/// read-only folder is an InputError.
void write_file(const std::filesystem::path& file, std::string_view bytes);

/// The two halves of that, for files of which all or none should be replaced.
class PendingFile {
 public:
  PendingFile(std::filesystem::path file, std::string_view bytes);
  void put_in_place();

 private:
  std::filesystem::path file_;
  std::filesystem::path target_;  ///< Where any links lead.
  std::optional<Temporary> written_;
};

/// To be called before the work whose results go there. Makes the folder, clears away what killed
/// writers have left, and throws an InputError unless it could now take a file of this size.
void prepare_folder(const std::filesystem::path& folder, int64_t bytes = 1);
/// Likewise for the folder of a file.
void prepare_place_for(const std::filesystem::path& file);

/// Throws the InputError for an `errno`.
[[noreturn]] void refuse_write(const std::filesystem::path& file, int error);

}  // namespace wafersim
