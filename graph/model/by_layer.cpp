#include "graph/model/by_layer.h"

#include <set>

#include "base/nearest.h"
#include "base/text.h"
#include "base/unknown_key.h"

namespace wafersim {

std::map<std::string, Setting> read_by_layer(const Setting& map,
                                             std::span<const std::string_view> names) {
  const std::set<std::string_view> known(names.begin(), names.end());
  std::map<std::string, Setting> values;
  for (const auto& [name, value] : map.entries()) {
    if (!known.contains(name)) {
      throw UnknownKey(value.origin(), "unknown key " + in_quotes(value.key()),
                       suggest(name, names));
    }
    values.emplace(name, value);
  }
  return values;
}

}  // namespace wafersim
