#include "cli/report/page.h"

#include <boost/algorithm/string/replace.hpp>

#include "cli/report/page_text.h"

namespace wafersim {

std::string page_with(const PageData& data) {
  std::string json = data.dump(-1, ' ', false, PageData::error_handler_t::replace);
  // Only a `<` could end the element that holds the data, and in JSON it stands only in strings.
  boost::replace_all(json, "<", "\\u003c");
  return boost::replace_first_copy(empty_page(), "{{data}}", json);
}

}  // namespace wafersim
