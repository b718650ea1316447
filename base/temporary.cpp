#include "base/temporary.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string_view>
#include <system_error>

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".wafersim-temporary-";

/// Gives a descriptor, or -1 if another process has taken the new folder for abandoned.
int create_temporary(Temporary::Kind kind, const fs::path& path) {
  if (kind == Temporary::Kind::file) {
    const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) return file;
  } else if (::mkdir(path.c_str(), 0700) == 0) {
    const int folder = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 || errno == ENOENT) return folder;
  }
  throw std::system_error(errno, std::generic_category());
}

}  // namespace

Temporary::Temporary(Kind kind, const fs::path& parent) {
  // Until it is locked it looks abandoned, and may be removed.
  while (true) {
    path_ = parent / fmt::format("{}{:08x}", kTemporaryPrefix, std::random_device()());
    descriptor_ = create_temporary(kind, path_);
    if (descriptor_ < 0) continue;
    TEMP_FAILURE_RETRY(::flock(descriptor_, LOCK_EX));
    if (::access(path_.c_str(), F_OK) == 0 || errno != ENOENT) return;
    ::close(descriptor_);
  }
}

Temporary::~Temporary() {
  ::close(descriptor_);
  std::error_code ignored;
  remove_all(path_, ignored);
}

void remove_abandoned(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder, ignored)) {
    if (!path.filename().native().starts_with(kTemporaryPrefix)) continue;
    const int found = ::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (found < 0) continue;
    struct stat about{};
    const bool is_own = ::fstat(found, &about) == 0 && about.st_uid == ::geteuid();
    if (is_own && ::flock(found, LOCK_SH | LOCK_NB) == 0) remove_all(path, ignored);
    ::close(found);
  }
}

}  // namespace wafersim
