#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chip.h"
#include "base/setting.h"

namespace wafersim {

/// The names that a chip file may use for things that other folders define. An empty list lets any
/// name pass.
struct ChipVocabulary {
  std::vector<std::string_view> rules;
};

std::filesystem::path chip_file(const Setting& name_or_file);

/// Reads a shipped chip, such as `cs2`, or a chip file, over the chips that its `base` leads to.
/// `overrides` has the keys of a chip file, and is laid over them all.
Chip load_chip(const Setting& name_or_file, const std::optional<Setting>& overrides = std::nullopt,
               const ChipVocabulary& vocabulary = {});

/// Every parameter, as a line "key: value". Two chips that work alike give the same text, whatever
/// their names.
std::string describe(const Chip& chip);

struct ChipListing {
  std::string name;
  std::string description;
};

std::vector<ChipListing> shipped_chips();

}  // namespace wafersim
