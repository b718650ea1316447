#include "base/chip_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/chip_parameters.h"
#include "base/nearest.h"
#include "base/shipped.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/yaml_tree.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// These slips would otherwise show first as some parameter that is missing.
void refuse_mistyped_keys(const Setting& keys) {
  for (const auto& [key, value] : keys.entries()) {
    const std::string meant = misspells(key, "base") ? "base" : lower_case(key);
    if (key == meant) continue;
    throw InputError(value.origin(), "unknown key " + in_quotes(key),
                     fmt::format("did you mean '{}'?", meant));
  }
}

/// A workload needs its chip's files several times, and parsing them is most of the time to read
/// it.
Setting load_unless_known(const fs::path& file) {
  thread_local std::map<fs::path, std::pair<std::string, Setting>> known;
  std::string text = read_text_file(file, kMostYamlBytes);
  auto& [known_text, keys] = known[file];
  if (text != known_text || text.empty()) {
    keys = Setting::parse(text, file, file.parent_path());
    known_text = std::move(text);
  }
  return keys;
}

/// The keys of a file, over those that it inherits. A chip's name is its own.
Setting load_with_bases(const fs::path& file) {
  constexpr size_t kMostFiles = 32;
  Setting keys = load_unless_known(file);
  std::vector<fs::path> chain{file};
  while (const auto base = Section(keys).find("base")) {
    const fs::path next = chip_file(*base);
    std::error_code ignored;
    const auto is_next = [&](const fs::path& seen) { return fs::equivalent(seen, next, ignored); };
    if (std::ranges::any_of(chain, is_next)) {
      base->refuse(next.string() + " is its own base, through this file",
                   "start the chain from a shipped chip, such as cs2");
    }
    if (chain.size() == kMostFiles) {
      base->refuse(fmt::format("the chain is longer than {} files", kMostFiles), "merge some");
    }
    chain.push_back(next);
    const Section inherited(load_unless_known(next));
    keys = inherited.setting().with("name", {}).overlaid(keys.with("base", {}));
  }
  refuse_mistyped_keys(keys);
  return keys;
}

}  // namespace

fs::path chip_file(const Setting& name_or_file) {
  return shipped_or_own_file(Shipped::chip, name_or_file.text(), name_or_file.path(),
                             name_or_file.origin());
}

Chip load_chip(const Setting& name_or_file, const std::optional<Setting>& overrides,
               const ChipVocabulary& vocabulary) {
  const Setting changes = overrides.value_or(Setting());
  if (!changes.is_null() && (!changes.is_map() || Section(changes).find("base"))) {
    changes.refuse("this changes a chip's parameters, and cannot name a chip",
                   "choose the chip with run.arch or --arch");
  }
  const fs::path file = chip_file(name_or_file);
  Section top(load_with_bases(file).overlaid(changes));

  Chip chip;
  chip.name = top.text("name", file.stem().string());
  for (const char* read_elsewhere : {"base", "description", "validated"}) top.find(read_elsewhere);
  read_parameters(top, vocabulary, chip);
  top.finish();
  return chip;
}

std::vector<ChipListing> shipped_chips() {
  std::vector<ChipListing> chips;
  for (const std::string& name : shipped_names(Shipped::chip)) {
    Section top(Setting::load(shipped_file(Shipped::chip, name)));
    chips.push_back({name, top.require("description").text()});
  }
  return chips;
}

}  // namespace wafersim
