#include "session/storage/stored_format.h"

#include <nlohmann/json.hpp>
#include <string>

#include "base/error.h"
#include "base/files.h"

namespace wafersim {
namespace {

constexpr int64_t kMostReplacedBytes = 256 << 20;

}  // namespace

Hdf5Writer start_file(const Hdf5Format& format) {
  Hdf5Writer out;
  out.string_attribute("/", "format", std::string(format.name));
  out.integer_attribute("/", "format_version", format.version);
  return out;
}

bool has_format(const Hdf5Reader& in, const Hdf5Format& format) {
  try {
    return in.has_attribute("/", "format") && in.string_attribute("/", "format") == format.name;
  } catch (const InputError&) {
    return false;  // Another program's attribute need not be text.
  }
}

void require_known_version(const Hdf5Reader& in) {
  for (const Hdf5Format& format : {kCheckpointFormat, kResultsFormat, kWeightsFormat}) {
    if (!has_format(in, format)) continue;
    require_known_version(in.file(), in.integer_attribute("/", "format_version"), format.version);
  }
}

void refuse_to_replace_newer(const std::filesystem::path& file, int newest) {
  std::error_code absent;
  if (!is_regular_file(file, absent)) return;
  const auto top_only = [](int depth, auto, auto&) { return depth <= 1; };
  const auto json = nlohmann::json::parse(read_file(file, kMostReplacedBytes), top_only,
                                          /*allow_exceptions=*/false);
  const auto version = json.find("format_version");
  if (version != json.end() && version->is_number_integer() && *version > newest) {
    require_known_json(file, json, newest);
  }
}

}  // namespace wafersim
