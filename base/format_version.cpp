#include "base/format_version.h"

#include <fmt/core.h>

#include "base/error.h"

namespace wafersim {

void require_known_version(const std::filesystem::path& file, int64_t version, int newest) {
  if (version < 1) {
    throw InputError({file}, "is damaged: its format version is not a number from 1 on",
                     "remove it, and run the command that wrote it again");
  }
  if (version <= newest) return;
  throw InputError({file},
                   fmt::format("has format version {}, and this wafersim knows them only up to {}",
                               version, newest),
                   "use the newer wafersim that wrote it, or work in another folder");
}

}  // namespace wafersim
