#include "cli/list.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/chip_file.h"
#include "base/shipped.h"

namespace wafersim {

std::string list_shipped(bool as_json) {
  nlohmann::ordered_json json{{"format_version", 1}};
  std::string text;
  const auto add = [&](const char* kind, const std::string& name, const std::string& description) {
    if (!json.contains(kind)) text += fmt::format("{}\n", kind);
    json[kind].push_back({{"name", name}, {"description", description}});
    text += fmt::format("  {:<15} {}\n", name, description);
  };
  const auto add_files = [&](const char* kind, Shipped files) {
    for (const std::string& name : shipped_names(files)) {
      add(kind, name, Section(Setting::load(shipped_file(files, name))).text("description", ""));
    }
  };

  add_files("workloads", Shipped::workload);
  for (const ChipListing& chip : shipped_chips()) add("chips", chip.name, chip.description);
  add_files("studies", Shipped::study);
  return as_json ? json.dump(2) + '\n' : text;
}

}  // namespace wafersim
