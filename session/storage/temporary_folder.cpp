#include "session/storage/temporary_folder.h"

#include <system_error>

#include "base/error.h"

namespace wafersim {

TemporaryFolder::TemporaryFolder() {
  std::filesystem::path parent = "TMPDIR";
  try {
    parent = std::filesystem::temp_directory_path();
    remove_abandoned(parent);
    folder_.emplace(Temporary::Kind::folder, parent);
  } catch (const std::system_error& failure) {
    throw InputError({parent}, "cannot be written: " + failure.code().message(),
                     "set TMPDIR to a folder that you can write to");
  }
}

}  // namespace wafersim
