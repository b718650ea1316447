#include "graph/import/keras/archive.h"

#include <fmt/core.h>
#include <zip.h>

#include <utility>

#include "base/error.h"
#include "base/units.h"

namespace wafersim::keras {
namespace {

constexpr std::string_view kArchiveFix = "copy or download it again";

}  // namespace

ZipArchive::ZipArchive(std::filesystem::path file)
    : file_(std::move(file)), archive_(zip_open(file_.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
  if (!archive_)
    throw InputError({file_}, "is a zip archive that is cut off or damaged", kArchiveFix);
}

bool ZipArchive::has(const std::string& member) const {
  return zip_name_locate(archive_.get(), member.c_str(), 0) >= 0;
}

std::string ZipArchive::read(const std::string& member, int64_t most_bytes) const {
  zip_stat_t about;
  if (zip_stat(archive_.get(), member.c_str(), 0, &about) != 0) {
    throw InputError({file_}, "is a zip archive without " + member,
                     "name a file that model.save(\"model.keras\") wrote, or unpack the archive");
  }
  if (std::cmp_greater(about.size, most_bytes)) {
    throw InputError(
        {file_},
        fmt::format("its {} would unpack to {}, and the limit for it is {}", member,
                    format_bytes(double(about.size)), format_bytes(double(most_bytes))),
        "save the model again in Keras, which does not compress");
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> in(
      zip_fopen(archive_.get(), member.c_str(), 0), zip_fclose);
  std::string bytes(about.size, '\0');
  // The checksum is compared on the way past the end.
  char beyond = 0;
  if (!in || zip_fread(in.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      zip_fread(in.get(), &beyond, 1) != 0) {
    throw InputError({file_}, fmt::format("its {} is damaged or encrypted", member), kArchiveFix);
  }
  return bytes;
}

}  // namespace wafersim::keras
