find_package(benchmark CONFIG REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wafersim_bench ${sources})
target_link_libraries(wafersim_bench
  PRIVATE benchmark::benchmark wafersim_session wafersim_allocator PkgConfig::openblas)
target_compile_definitions(wafersim_bench PRIVATE WAFERSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(wafersim_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The command without its counters, for diagnose.py. Its own copy of the loops hides the library's.
add_executable(wafersim_uncounted EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/cli/main.cpp ${PROJECT_SOURCE_DIR}/pe/vector/elementwise.cpp)
target_link_libraries(wafersim_uncounted PRIVATE wafersim_cli wafersim_allocator PkgConfig::highway)
target_compile_definitions(wafersim_uncounted PRIVATE WAFERSIM_UNCOUNTED)
set_target_properties(wafersim_uncounted PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} EXPORT_COMPILE_COMMANDS OFF)
