#pragma once

#include <string>

namespace wafersim {

/// page/page.html with its style and its scripts in place. embed_page.cmake writes this function.
std::string empty_page();

}  // namespace wafersim
