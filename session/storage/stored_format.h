#pragma once

#include <filesystem>
#include <string_view>

#include "base/format_version.h"
#include "base/hdf5.h"

// Every stored file says which version of its format it has. docs/storage.md says how to change
// one.

namespace wafersim {

/// What the root's attributes `format` and `format_version` say.
struct Hdf5Format {
  std::string_view name;
  int version = 1;
};

inline constexpr Hdf5Format kCheckpointFormat{"wafersim checkpoint", 1};
inline constexpr Hdf5Format kResultsFormat{"wafersim results", 1};
inline constexpr Hdf5Format kWeightsFormat{"wafersim weights", 1};

Hdf5Writer start_file(const Hdf5Format& format);
bool has_format(const Hdf5Reader& in, const Hdf5Format& format);
/// Refuses a newer version of any of those formats. Other programs' files pass.
void require_known_version(const Hdf5Reader& in);

/// For a JSON object, which must have the key.
template <typename AnyJson>
void require_known_json(const std::filesystem::path& file, const AnyJson& json, int newest) {
  const auto version = json.find("format_version");
  const bool is_whole = version != json.end() && version->is_number_integer();
  require_known_version(file, is_whole ? version->template get<int64_t>() : 0, newest);
}

/// Before a JSON file is replaced: refuses if it is of a newer version. A damaged one may go.
void refuse_to_replace_newer(const std::filesystem::path& file, int newest);

}  // namespace wafersim
