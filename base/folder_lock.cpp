#include "base/folder_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <utility>

#include "base/files.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

bool is_still_named(int descriptor, const fs::path& file) {
  struct stat open{};
  struct stat named{};
  return ::fstat(descriptor, &open) == 0 && ::stat(file.c_str(), &named) == 0 &&
         open.st_ino == named.st_ino;
}

}  // namespace

std::shared_ptr<FolderLock> FolderLock::try_to_take(const fs::path& folder) {
  // A process loses its lock when it closes any descriptor of the file, so it opens only one.
  static std::mutex taking;
  static std::map<fs::path, std::weak_ptr<FolderLock>> taken;
  const std::scoped_lock guard(taking);
  std::erase_if(taken, [](const auto& entry) { return entry.second.expired(); });

  prepare_folder(folder);
  const fs::path file = canonical(folder / ".") / ".wafersim-lock";
  if (auto shared = taken[file].lock(); shared && shared->is_held()) return shared;
  while (true) {
    const int descriptor = ::open(file.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) refuse_write(file, errno);
    const bool is_busy =
        ::lockf(descriptor, F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES);
    // The last holder may have removed the file since it was opened here.
    if (!is_busy && is_still_named(descriptor, file)) {
      auto lock = std::make_shared<FolderLock>(file, descriptor);
      taken[file] = lock;
      return lock;
    }
    ::close(descriptor);
    if (is_busy) return nullptr;
  }
}

FolderLock::FolderLock(fs::path file, int descriptor)
    : file_(std::move(file)), descriptor_(descriptor), process_(::getpid()) {}

FolderLock::~FolderLock() {
  if (is_held()) ::unlink(file_.c_str());
  ::close(descriptor_);
}

bool FolderLock::is_held() const {
  return process_ == ::getpid() && is_still_named(descriptor_, file_);
}

}  // namespace wafersim
