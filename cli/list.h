#pragma once

#include <string>

namespace wafersim {

/// The shipped workloads and chips, each with its description.
std::string list_shipped(bool as_json);

}  // namespace wafersim
