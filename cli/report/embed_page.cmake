# Writes OUTPUT, the C++ source of empty_page(), from the files in page/. The scripts share one
# scope, in the order of their paths, and page.html calls them once all are defined.
set(folder ${CMAKE_CURRENT_LIST_DIR}/page)
file(READ ${folder}/page.html page)
file(READ ${folder}/style.css style)
file(GLOB_RECURSE sources ${folder}/*.js)

# Each file is a literal of its own, since a compiler need not take one of over 64 kB.
set(next_literal ")page\" +\nR\"page(")
set(scripts ${next_literal})
foreach(source IN LISTS sources)
  file(READ ${source} script)
  string(APPEND scripts "${script}" ${next_literal})
endforeach()
string(REPLACE "{{style}}" "${style}" page "${page}")
string(REPLACE "{{scripts}}" "${scripts}" page "${page}")
file(WRITE ${OUTPUT} "#include \"cli/report/page_text.h\"

std::string wafersim::empty_page() { return std::string() + R\"page(${page})page\"; }
")
