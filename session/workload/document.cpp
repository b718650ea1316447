#include "session/workload/document.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <utility>

#include "base/shipped.h"
#include "base/yaml_tree.h"
#include "graph/import/importers.h"
#include "graph/import/tree_setting.h"
#include "session/data/data_settings.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// A `config.json` goes by the name of its folder.
std::string name_of_foreign(const fs::path& file) {
  const fs::path whole = fs::absolute(file).lexically_normal();
  if (!whole.has_filename() || whole.filename() == "config.json") {
    return whole.parent_path().filename();
  }
  return fs::is_directory(whole) ? whole.filename() : whole.stem();
}

/// From the same place as `whole`, so that complaints about it point there.
Setting part_of(const Setting& whole, std::string text) {
  YamlNode node = whole.node();
  node.text = std::move(text);
  node.quoted = false;
  return Setting(std::make_shared<const YamlNode>(std::move(node)), whole.key());
}

}  // namespace

CountedChip CountedChip::of(const Setting& choice) {
  const std::string& text = choice.node().text;
  const size_t colon = text.rfind(':');
  std::error_code absent;
  if (colon == std::string::npos || exists(choice.path(), absent)) return {choice};
  const std::string count = text.substr(colon + 1);
  const bool is_number =
      !count.empty() && std::ranges::all_of(count, [](unsigned char c) { return std::isdigit(c); });
  if (!is_number && count != kFewestSystems) return {choice};
  // No chip has such a name, and `set` would recurse once for each count in it.
  constexpr int kMostColons = 16;
  if (std::ranges::count(text, ':') > kMostColons) return {choice};
  return {part_of(choice, text.substr(0, colon)), part_of(choice, count)};
}

WorkloadDocument WorkloadDocument::open(const std::string& name_or_file,
                                        const std::filesystem::path& folder, const Origin& origin) {
  const auto file =
      shipped_or_own_file(Shipped::workload, name_or_file, folder / name_or_file, origin);
  if (!is_foreign(file)) return {Setting::load(file), file.stem()};
  const std::string own_name = file.has_filename() ? file.filename() : ".";
  return {setting_of({{"model", {{"from", own_name}}}}, file), name_of_foreign(file)};
}

std::optional<Setting> WorkloadDocument::find(std::string_view key) const {
  std::optional<Setting> value = root;
  for (const auto part : std::views::split(key, '.')) {
    if (!value || !value->is_map()) return std::nullopt;
    value = Section(*value).find(std::string_view(part.begin(), part.end()));
  }
  return value;
}

void WorkloadDocument::set(std::string_view key, const Setting& value) {
  if (const CountedChip counted = key == "run.arch" ? CountedChip::of(value) : CountedChip();
      counted.systems) {
    set(key, counted.chip);
    return set("run.systems", *counted.systems);
  }
  if (key != "model" && key != "model.from" && find("model.from")) {
    waiting.emplace_back(key, value);
    return;
  }
  for (const std::string section : {"data", "eval_data"}) {
    if (!key.starts_with(section + '.')) continue;
    const std::string_view rest = key.substr(section.size() + 1);
    const std::string_view name = rest.substr(0, rest.find('.'));
    const auto old = Section(root).find(section);
    if (old && chooses_source(name, value)) root = root.with(section, without_sources(*old, name));
  }
  root = root.with(key, value);
  if (find("model.from")) return;
  // With the foreign file gone, what was set for its model goes too.
  for (const auto& [earlier, given] : std::exchange(waiting, {})) {
    if (!earlier.starts_with("model.")) set(earlier, given);
  }
}

}  // namespace wafersim
