#include "base/files.h"

#include <sys/resource.h>

#include <csignal>

#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace wafersim {
namespace {

using namespace std::string_view_literals;

/// "wafer\n", packed by gzip.
constexpr std::string_view kGzip =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x2b\x4f\x4c\x4b\x2d\xe2\x02\x00\x59\x91\x3a\xae\x06\x00\x00\x00"sv;

/// While it lives, writing past `bytes` of a file fails, as it does on a full disk.
class SmallDisk {
 public:
  explicit SmallDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit small{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~SmallDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

int64_t files_in(const Scratch& scratch) {
  return std::distance(std::filesystem::directory_iterator(scratch.path()), {});
}

TEST_CASE("a file is read whole, up to its limit") {
  const Scratch scratch;
  const std::string bytes = std::string(200'000, 'x') + '\0' + "end";
  const auto file = scratch.write("new/folders/data", bytes);
  CHECK(read_file(file, std::ssize(bytes)) == bytes);
  CHECK(read_file_unpacked(file, std::ssize(bytes)) == bytes);
  CHECK_REFUSED(read_file(file, std::ssize(bytes) - 1), "larger than the limit");
  for (const auto read : {read_file, read_file_unpacked}) {
    CHECK_REFUSED(read(scratch / "absent", 9), "absent: no such file");
    CHECK_REFUSED(read(scratch / "new", 9), "is a folder");
  }
}

TEST_CASE("a gzip file is unpacked only when that is asked for") {
  const Scratch scratch;
  const auto file = scratch.write("packed", kGzip);
  CHECK(read_file(file, 99) == kGzip);
  CHECK(read_file_unpacked(file, 6) == "wafer\n");
  CHECK_REFUSED(read_file_unpacked(file, 5), "larger than the limit");
  for (size_t kept = 2; kept < kGzip.size(); ++kept) {
    CHECK_REFUSED(read_file_unpacked(scratch.write("cut", kGzip.substr(0, kept)), 99), "cut off");
  }
}

TEST_CASE("a write that fails leaves the old file and nothing else") {
  const Scratch scratch;
  scratch.write("result", "first");
  const auto file = scratch.write("result", "old");
  const auto write_to_small_disk = [&] {
    const SmallDisk disk(100);
    write_file(file, std::string(1000, 'x'));
  };
  CHECK_REFUSED(write_to_small_disk(), "free some space");
  CHECK_REFUSED(write_file(file / "below", "x"), "choose a folder that you can write to");
  CHECK(read_file(file, 99) == "old");
  CHECK(files_in(scratch) == 1);
}

}  // namespace
}  // namespace wafersim
