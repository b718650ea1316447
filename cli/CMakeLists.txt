wafersim_library(cli USES wafersim_session PRIVATE Boost::headers CLI11::CLI11)
set_property(SOURCE arguments.cpp PROPERTY COMPILE_DEFINITIONS WAFERSIM_VERSION="${PROJECT_VERSION}")

# A change to the report's page compiles only this one small file.
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS report/page/*)
add_custom_command(
  OUTPUT page_text.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page_text.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/report/embed_page.cmake
  DEPENDS report/embed_page.cmake ${page_files})
target_sources(wafersim_cli PRIVATE page_text.cpp)

add_executable(wafersim main.cpp)
target_link_libraries(wafersim PRIVATE wafersim_cli wafersim_allocator)
set_target_properties(wafersim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
