#include "session/storage/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace wafersim {

TemporaryFolder::TemporaryFolder() {
  const std::filesystem::path parent = std::filesystem::temp_directory_path();
  std::string name = parent / "wafersim-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw InputError({parent}, std::string("cannot be written: ") + std::strerror(errno),
                     "set TMPDIR to a folder that you can write to");
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace wafersim
