#include "session/workload/document.h"

#include "base/shipped.h"
#include "session/data/data_settings.h"

namespace wafersim {

WorkloadDocument WorkloadDocument::open(const std::string& name_or_file,
                                        const std::filesystem::path& folder, const Origin& origin) {
  const auto file =
      shipped_or_own_file(Shipped::workload, name_or_file, folder / name_or_file, origin);
  return {Setting::load(file), file.stem()};
}

void WorkloadDocument::set(std::string_view key, const Setting& value) {
  for (const std::string section : {"data", "eval_data"}) {
    if (!key.starts_with(section + '.')) continue;
    const std::string_view rest = key.substr(section.size() + 1);
    const std::string_view name = rest.substr(0, rest.find('.'));
    const auto old = Section(root).find(section);
    if (old && chooses_source(name, value)) root = root.with(section, without_sources(*old, name));
  }
  root = root.with(key, value);
}

}  // namespace wafersim
