#include "graph/import/companion.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

fs::path companion_of(const fs::path& foreign_file, std::string_view name) {
  const fs::path folder = fs::canonical(fs::absolute(foreign_file).parent_path());
  const fs::path file = foreign_file.parent_path() / name;
  const fs::path target = fs::weakly_canonical(folder / name);
  // A model hub's cache makes each file of a folder a link into one store. Where the foreign file
  // is itself such a link, the others may lead to its side, but no name may.
  const bool named_within = lies_within((folder / name).lexically_normal(), folder);
  const bool in_same_store = target.parent_path() == fs::canonical(foreign_file).parent_path();
  if (name.find('\0') != std::string_view::npos || !named_within ||
      !(lies_within(target, folder) || in_same_store)) {
    throw InputError({foreign_file}, fmt::format("'{}' lies outside this file's folder", name),
                     "copy it into the folder, and have the file name it there");
  }
  if (!fs::is_regular_file(target)) {
    throw InputError({foreign_file}, fmt::format("needs '{}', which is not beside it", name),
                     "copy it into the same folder");
  }
  return file;
}

}  // namespace wafersim
