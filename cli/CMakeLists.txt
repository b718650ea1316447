wafersim_library(cli USES wafersim_session PRIVATE Boost::headers CLI11::CLI11)
set_property(SOURCE arguments.cpp PROPERTY COMPILE_DEFINITIONS WAFERSIM_VERSION="${PROJECT_VERSION}")

add_executable(wafersim main.cpp)
target_link_libraries(wafersim PRIVATE wafersim_cli)
set_target_properties(wafersim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
