#include "base/text_file.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

namespace wafersim {
namespace {

using namespace std::string_view_literals;

constexpr std::pair<std::string_view, const char*> kByteOrderMarks[] = {
    {"\xFF\xFE\0\0"sv, "UTF-32"},
    {"\0\0\xFE\xFF"sv, "UTF-32"},
    {"\xFF\xFE"sv, "UTF-16"},
    {"\xFE\xFF"sv, "UTF-16"}};

/// Nothing if the bytes are not text in this encoding.
std::optional<std::string> decoded(std::string& bytes, const char* encoding) {
  const iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  char* in = bytes.data();
  for (size_t left = bytes.size(); left > 0;) {
    std::array<char, 1 << 16> chunk;
    char* out = chunk.data();
    size_t room = chunk.size();
    if (iconv(opened, &in, &left, &out, &room) == size_t(-1) && errno != E2BIG) return std::nullopt;
    text.append(chunk.data(), out);
  }
  return text;
}

std::string in_utf8(std::string bytes, const std::filesystem::path& file) {
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (!bytes.starts_with(mark)) continue;
    if (auto text = decoded(bytes, encoding)) return *std::move(text);
    throw InputError({file}, fmt::format("is {} text that is cut off or damaged", encoding),
                     "save it again, best as UTF-8");
  }
  const bool is_ascii = std::ranges::all_of(bytes, [](char c) { return uint8_t(c) < 0x80; });
  if (is_ascii || bytes.starts_with("\uFEFF") || decoded(bytes, "UTF-8")) return bytes;
  return decoded(bytes, "WINDOWS-1252").value_or(bytes);
}

}  // namespace

std::string read_text_file(const std::filesystem::path& file, int64_t most_bytes) {
  std::string text = in_utf8(read_file_unpacked(file, most_bytes), file);
  if (std::ssize(text) <= most_bytes) return text;
  throw InputError({file},
                   "as UTF-8 is larger than the limit of " + format_bytes(double(most_bytes)),
                   "use a smaller file");
}

}  // namespace wafersim
