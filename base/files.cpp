#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/host_memory.h"
#include "base/units.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr int kChunkBytes = 1 << 16;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void refuse_read(const fs::path& file, int error) {
  if (error == ENOENT) throw InputError({file}, "no such file", "check its name and its folder");
  if (error == EISDIR) throw InputError({file}, "is a folder, not a file", "name a file in it");
  throw InputError({file}, "cannot be read: " + std::generic_category().message(error),
                   "check its path and its permissions");
}

/// 0 for a pipe.
int64_t known_size(const fs::path& file) {
  std::error_code unknown;
  const auto size = fs::file_size(file, unknown);
  return unknown ? 0 : static_cast<int64_t>(size);
}

/// Joins what `read_chunk` gives until it gives nothing. That is at least `least_bytes`.
template <typename ReadChunk>
std::string read_to_end(const fs::path& file, int64_t least_bytes, int64_t most_bytes,
                        ReadChunk read_chunk) {
  const auto require_room = [&](int64_t size) {
    if (size > most_bytes) {
      throw InputError({file},
                       fmt::format("is larger than the limit of {} for such a file",
                                   format_bytes(static_cast<double>(most_bytes))),
                       "check that it is the right file, or use a smaller one");
    }
    require_host_memory(static_cast<double>(size), {file}, "its content", "use a smaller file");
  };
  require_room(least_bytes);
  std::string bytes;
  bytes.reserve(least_bytes);
  std::string chunk(kChunkBytes, '\0');
  while (const int64_t count = read_chunk(chunk.data())) {
    require_room(std::ssize(bytes) + count);
    bytes.append(chunk, 0, count);
  }
  return bytes;
}

/// Does some work towards writing `file`, whose failure it blames on that.
void writing(const fs::path& file, const auto& work) {
  try {
    work();
  } catch (const std::system_error& failure) {
    refuse_write(file, failure.code().value());
  }
}

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor, bytes.data(), bytes.size()));
    if (count < 0) throw_errno();
    bytes.remove_prefix(count);
  }
}

/// Such as /dev/null, which must not be replaced.
bool is_pipe_or_device(const fs::path& file) {
  std::error_code absent;
  return fs::is_other(file, absent);
}

fs::path target_of(const fs::path& file) {
  if (!file.has_filename() || fs::is_directory(file)) refuse_write(file, EISDIR);
  // That leaves a link to a file which is not there yet.
  const fs::path target = fs::weakly_canonical(fs::absolute(file));
  return is_symlink(target) ? target_of(target.parent_path() / read_symlink(target)) : target;
}

void prepare(const fs::path& folder, int64_t bytes) {
  fs::create_directories(folder);
  remove_abandoned(folder);
  const Temporary trial(Temporary::Kind::file, folder);
  if (TEMP_FAILURE_RETRY(::fallocate(trial.descriptor(), 0, 0, bytes)) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) throw_errno();
  write_all(trial.descriptor(), "?");  // This file system cannot set room aside.
}

}  // namespace

void require_readable(const fs::path& file) {
  if (::access(file.c_str(), R_OK) != 0) refuse_read(file, errno);
  if (fs::is_directory(file)) refuse_read(file, EISDIR);
}

std::string read_file(const fs::path& file, int64_t most_bytes) {
  const Descriptor in(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!in.is_open()) refuse_read(file, errno);
  return read_to_end(file, known_size(file), most_bytes, [&](char* chunk) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(in.number(), chunk, kChunkBytes));
    if (count < 0) refuse_read(file, errno);
    return count;
  });
}

std::string read_file_unpacked(const fs::path& file, int64_t most_bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> in(gzopen(file.c_str(), "rbe"), gzclose);
  if (!in) refuse_read(file, errno);
  const int64_t size = known_size(file);
  const bool is_plain = size > 0 && gzdirect(in.get()) == 1;
  return read_to_end(file, is_plain ? size : 0, most_bytes, [&](char* chunk) {
    const int count = gzread(in.get(), chunk, kChunkBytes);
    int status = Z_OK;
    gzerror(in.get(), &status);
    if (status == Z_ERRNO) refuse_read(file, errno);
    if (status != Z_OK) {
      throw InputError({file}, "is a gzip file that is cut off or damaged",
                       "copy or download it again");
    }
    return count;
  });
}

void write_file(const fs::path& file, std::string_view bytes) {
  PendingFile(file, bytes).put_in_place();
}

PendingFile::PendingFile(fs::path file, std::string_view bytes) : file_(std::move(file)) {
  writing(file_, [&] {
    if (is_pipe_or_device(file_)) {
      const Descriptor out(::open(file_.c_str(), O_WRONLY | O_CLOEXEC));
      if (!out.is_open()) throw_errno();
      return write_all(out.number(), bytes);
    }
    target_ = target_of(file_);
    fs::create_directories(target_.parent_path());
    write_all(written_.emplace(Temporary::Kind::file, target_.parent_path()).descriptor(), bytes);
    if (::fsync(written_->descriptor()) != 0) throw_errno();
  });
}

void PendingFile::put_in_place() {
  if (!written_) return;
  writing(file_, [&] { fs::rename(written_->path(), target_); });
  // The new name is on the disk once its folder is. Some file systems cannot sync a folder.
  const Descriptor entries(::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (entries.is_open()) ::fsync(entries.number());
}

void prepare_folder(const fs::path& folder, int64_t bytes) {
  try {
    writing(folder, [&] { prepare(folder.empty() ? "." : folder, std::max<int64_t>(bytes, 1)); });
  } catch (const InputError& error) {
    if (bytes <= 1) throw;
    throw InputError({},
                     fmt::format("{}, and the run needs room for a file of {}", error.problem(),
                                 format_bytes(static_cast<double>(bytes))),
                     error.fix());
  }
}

void prepare_place_for(const fs::path& file) {
  if (!is_pipe_or_device(file)) writing(file, [&] { prepare(target_of(file).parent_path(), 1); });
}

void refuse_write(const fs::path& file, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw InputError({file}, "cannot be written: " + std::generic_category().message(error),
                   full              ? "free some space, or choose a folder on another disk"
                   : error == EISDIR ? "name a file, or move the folder away"
                                     : "choose a folder that you can write to");
}

}  // namespace wafersim
