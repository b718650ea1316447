#include "base/numerics_spec.h"

#include <algorithm>

#include "base/error.h"

namespace wafersim {

std::vector<NamedFormat> NumericsSpec::usable_formats() const {
  std::vector<NamedFormat> usable = formats;
  for (const auto& [name, format] : kStandardFormats) {
    if (std::ranges::count(formats, name, &NamedFormat::name) > 0) continue;
    usable.push_back({std::string(name), format});
  }
  return usable;
}

Format NumericsSpec::format_named(std::string_view name) const {
  const std::vector<NamedFormat> usable = usable_formats();
  const auto found = std::ranges::find(usable, name, &NamedFormat::name);
  ensure(found != usable.end(), "no format has this name");
  return found->format;
}

bool NumericsSpec::has(Format format) const {
  return std::ranges::count(formats, format, &NamedFormat::format) > 0;
}

std::string NumericsSpec::name_of(Format format) const {
  const auto own = std::ranges::find(formats, format, &NamedFormat::format);
  return own == formats.end() ? wafersim::name_of(format) : own->name;
}

}  // namespace wafersim
