#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <memory>
#include <random>
#include <system_error>

#include "base/error.h"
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

[[noreturn]] void refuse_write(const fs::path& file, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw InputError({file}, "cannot be written: " + std::generic_category().message(error),
                   full ? "free some space, or choose a folder on another disk"
                        : "choose a folder that you can write to");
}

/// Joins what `read_chunk` gives until it gives nothing. Pipes and gzip files have no known size.
template <typename ReadChunk>
std::string read_to_end(const fs::path& file, int64_t most_bytes, ReadChunk read_chunk) {
  std::string bytes;
  std::string chunk(kChunkBytes, '\0');
  while (const int64_t count = read_chunk(chunk.data())) {
    if (std::ssize(bytes) + count > most_bytes) {
      throw InputError({file},
                       fmt::format("is larger than the limit of {} for such a file",
                                   format_bytes(static_cast<double>(most_bytes))),
                       "check that it is the right file, or use a smaller one");
    }
    bytes.append(chunk, 0, count);
  }
  return bytes;
}

/// Returns once the bytes are on the disk. On failure it returns false and leaves `errno` set.
bool write_durably(const Descriptor& out, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(out.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return ::fsync(out.number()) == 0;
}

}  // namespace

void require_readable(const fs::path& file) {
  if (::access(file.c_str(), R_OK) != 0) refuse_read(file, errno);
  if (fs::is_directory(file)) refuse_read(file, EISDIR);
}

std::string read_file(const fs::path& file, int64_t most_bytes) {
  const Descriptor in(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!in.is_open()) refuse_read(file, errno);
  return read_to_end(file, most_bytes, [&](char* chunk) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(in.number(), chunk, kChunkBytes));
    if (count < 0) refuse_read(file, errno);
    return count;
  });
}

std::string read_file_unpacked(const fs::path& file, int64_t most_bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> in(gzopen(file.c_str(), "rbe"), gzclose);
  if (!in) refuse_read(file, errno);
  return read_to_end(file, most_bytes, [&](char* chunk) {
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
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) refuse_write(file, failure.value());

  // A hidden name of its own: two writers never meet, and nobody mistakes a leftover for the file.
  const fs::path partial = folder / fmt::format(".partial-{:08x}", std::random_device()());
  const Descriptor out(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!out.is_open()) refuse_write(file, errno);
  if (!write_durably(out, bytes) || ::rename(partial.c_str(), file.c_str()) != 0) {
    const int error = errno;
    ::unlink(partial.c_str());
    refuse_write(file, error);
  }

  // The new name is on the disk once its folder is. Some file systems cannot sync a folder.
  const Descriptor entries(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (entries.is_open()) ::fsync(entries.number());
}

}  // namespace wafersim
