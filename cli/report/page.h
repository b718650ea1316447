#pragma once

#include <string>

#include "cli/report/page_data.h"

namespace wafersim {

/// The whole of a report.html.
std::string page_with(const PageData& data);

}  // namespace wafersim
