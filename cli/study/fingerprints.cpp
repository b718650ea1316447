#include "cli/study/fingerprints.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <system_error>

#include "base/shipped.h"
#include "base/yaml_tree.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFingerprintDigits = 32;
/// A larger file goes by its size and its time.
constexpr std::uintmax_t kMostBytesDigested = 256 << 20;
constexpr const char* kKeysWithoutEffect[] = {"description", "run.model_dir", "run.compile_dir"};
/// Of the files in which a foreign model may keep its weights, beside itself.
constexpr std::string_view kWeightsEndings[] = {".safetensors", ".weights.h5", ".data", "_data",
                                                ".bin"};

std::string digest_of_bytes(const fs::path& file) {
  Sha256 sum;
  std::string chunk(1 << 16, '\0');
  for (std::ifstream in(file, std::ios::binary); in;) {
    sum.add(std::string_view(chunk.data(), in.read(chunk.data(), std::ssize(chunk)).gcount()));
  }
  return sum.hex();
}

std::set<fs::path> weights_beside(const fs::path& model) {
  std::set<fs::path> files;
  std::error_code unlisted;
  for (const auto& entry : fs::directory_iterator(absolute(model).parent_path(), unlisted)) {
    const auto ends_it = [&](std::string_view end) { return entry.path().native().ends_with(end); };
    if (std::ranges::any_of(kWeightsEndings, ends_it)) files.insert(entry);
  }
  return files;
}

/// A file that cannot be read is left to its points to complain of.
Setting chip_keys_in(const fs::path& file) {
  try {
    return Setting::load(file);
  } catch (const InputError&) {
    return {};
  }
}

/// With the keys of each map in order.
std::string canonical_text(const Setting& value) {
  return nlohmann::json(json_value(value)).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Fingerprints::Fingerprints(const Study& study) : study_(study) {
  program_ = digest_of_bytes("/proc/self/exe");
  for (const std::string& chip : shipped_names(Shipped::chip)) {
    program_ += digest_of(shipped_file(Shipped::chip, chip), "");
  }
}

std::string Fingerprints::of(size_t point) {
  Sha256 sum;
  sum.add(fmt::format("{} {}\n", program_, study_.held_mm2.value_or(0)));
  const auto add = [&](const std::string& key, const Setting& value) {
    sum.add(key + '=' + canonical_text(value));
    add_named_files(value, key.substr(key.rfind('.') + 1), sum);
  };
  try {
    WorkloadDocument document = study_.document(study_.space[point]);
    for (const char* key : kKeysWithoutEffect) {
      if (document.find(key)) document.root = document.root.with(key, Setting());
    }
    add(document.default_name, document.root);
    for (const auto& [key, value] : document.waiting) add(key, value);
  } catch (const InputError& fault) {
    sum.add(fault.problem());  // That is all that the point's row will hold.
  }
  return sum.hex().substr(0, kFingerprintDigits);
}

bool Fingerprints::files_changed() const {
  return std::ranges::any_of(
      files_, [](const auto& known) { return stamp_of(known.first) != known.second.stamp; });
}

Fingerprints::Stamp Fingerprints::stamp_of(const fs::path& file) {
  std::error_code gone;
  return {fs::file_size(file, gone), fs::last_write_time(file, gone)};
}

/// Any text is taken for a file's name if there is such a file, so no key can be overlooked.
void Fingerprints::add_named_files(const Setting& value, std::string_view key, Sha256& sum) {
  std::vector<YamlNode::Child> children = value.node().children;
  std::ranges::stable_sort(children, {}, &YamlNode::Child::name);
  for (const YamlNode::Child& child : children)
    add_named_files(Setting(child.value), child.name, sum);
  if (value.node().text.empty() || !value.node().folder) return;
  std::error_code absent;
  const bool is_model_folder = key == "from" && fs::is_directory(value.path(), absent);
  sum.add(digest_of(is_model_folder ? value.path() / "config.json" : value.path(), key));
}

/// Empty if there is no such file. The key that names it tells what else it leads to.
std::string Fingerprints::digest_of(const fs::path& file, std::string_view key) {
  if (const auto known = files_.find(file); known != files_.end()) return known->second.digest;
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return {};
  // Entered first, so that a chip that is its own base comes to an end.
  KnownFile& known = files_[file] = {stamp_of(file)};
  const auto [bytes, time] = known.stamp;
  Sha256 sum;
  sum.add(bytes <= kMostBytesDigested
              ? digest_of_bytes(file)
              : fmt::format("{} {}", bytes, time.time_since_epoch().count()));
  if (key == "from") {
    for (const fs::path& weights : weights_beside(file)) sum.add(digest_of(weights, ""));
  } else if (key == "arch" || key == "base") {
    add_named_files(chip_keys_in(file), "", sum);
  }
  return known.digest = sum.hex();
}

}  // namespace wafersim
