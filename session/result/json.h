#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace wafersim {

using Json = nlohmann::ordered_json;

inline constexpr int kResultFormatVersion = 1;

/// Numbers that are not finite become null.
inline std::string print(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace wafersim
