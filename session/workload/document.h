#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/setting.h"

namespace wafersim {

/// A workload as it was written, before any key is checked.
struct WorkloadDocument {
  Setting root;
  std::string default_name;

  /// Opens the shipped workload of this name, or else the file. `origin` is where it was named,
  /// and a path there is relative to `folder`.
  static WorkloadDocument open(const std::string& name_or_file,
                               const std::filesystem::path& folder = {}, const Origin& origin = {});

  /// Gives a dotted key a new value. A new source of data takes the place of the old one.
  void set(std::string_view key, const Setting& value);
};

}  // namespace wafersim
