# Lets a new file add rows to a table, with no list to keep. Each <folder>/types/NAME.cpp defines
#   std::vector<Row> NAME_<folder>();
# and this writes all_<folder>(), which `header` declares, to join them. A file that lacks its
# function fails to link. Objects that register themselves would be dropped from a static library.
function(wafersim_join_tables target folder row header)
  file(GLOB functions CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/types
       ${folder}/types/*.cpp)
  list(TRANSFORM functions REPLACE "\\.cpp$" _${folder})
  list(JOIN functions ", " functions)
  file(CONFIGURE OUTPUT all_${folder}.cpp @ONLY CONTENT [[
#include "@header@"

namespace wafersim {

using Table = std::vector<@row@>;
using Part = Table();
Part @functions@;

const Table& all_@folder@() {
  static const Table all = [] {
    Table rows;
    for (Part* part : {@functions@}) {
      for (const @row@& row : part()) rows.push_back(row);
    }
    return rows;
  }();
  return all;
}

}  // namespace wafersim
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_${folder}.cpp)
endfunction()
