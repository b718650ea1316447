#include "base/shipped.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/nearest.h"
#include "base/text.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".yaml";
constexpr std::string_view kShippedFolders[] = {"configs", "workloads", "studies"};
constexpr std::string_view kShippedNouns[] = {"chip", "workload", "study"};

std::optional<fs::path>& given_prefix() {
  static std::optional<fs::path> prefix;
  return prefix;
}

fs::path folder_of(Shipped kind) {
  const fs::path name = kShippedFolders[size_t(kind)];
  std::error_code absent;
  const fs::path executable = fs::read_symlink("/proc/self/exe", absent);
  const fs::path prefix = given_prefix().value_or(executable.parent_path().parent_path());
  const fs::path installed = prefix / "share" / "wafersim" / name;
  for (const fs::path& folder : {installed, WAFERSIM_SOURCE_DIR / name}) {
    if (fs::is_directory(folder, absent)) return folder;
  }
  throw InputError({installed}, "wafersim's own files are missing",
                   "install it again with `cmake --install`");
}

}  // namespace

void set_install_prefix(const fs::path& prefix) { given_prefix() = prefix; }

std::vector<std::string> shipped_names(Shipped kind) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(kind))) {
    if (entry.path().extension() == kExtension) names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

fs::path shipped_file(Shipped kind, std::string_view name) {
  return folder_of(kind) / std::string(name).append(kExtension);
}

fs::path shipped_or_own_file(Shipped kind, std::string_view name, const fs::path& file,
                             const Origin& origin) {
  const std::vector<std::string> names = shipped_names(kind);
  if (std::ranges::binary_search(names, name)) return shipped_file(kind, name);
  // Whoever reads the file explains any other fault of it.
  std::error_code ignored;
  if (fs::status(file, ignored).type() != fs::file_type::not_found) return file;
  if (std::ranges::binary_search(names, lower_case(name))) {
    return shipped_file(kind, lower_case(name));
  }

  if (name.find_first_of("./") != std::string_view::npos) {
    throw InputError(origin, file.string() + ": no such file", "check its name and its folder");
  }
  throw InputError(origin,
                   fmt::format("{} is neither a shipped {} nor a file", in_quotes(name),
                               kShippedNouns[size_t(kind)]),
                   suggest(name, names));
}

}  // namespace wafersim
