find_package(benchmark CONFIG REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(wafersim_bench ${sources})
target_link_libraries(wafersim_bench PRIVATE benchmark::benchmark wafersim_session PkgConfig::openblas)
target_compile_definitions(wafersim_bench PRIVATE WAFERSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(wafersim_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
