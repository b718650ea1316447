#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace wafersim {

using Json = nlohmann::ordered_json;

inline constexpr int kResultFormatVersion = 1;

inline Json number_or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

/// Numbers that are not finite become null.
inline std::string print(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}
inline std::string print_on_one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace wafersim
