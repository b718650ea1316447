# The tests compile the targets too, so that they keep up with the readers.
add_library(fuzz_targets OBJECT described_hdf5.cpp entry.cpp targets.cpp)
target_link_libraries(fuzz_targets PUBLIC wafersim_cli PkgConfig::hdf5)
target_compile_definitions(fuzz_targets PRIVATE WAFERSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(WAFERSIM_FUZZ)
  add_executable(wafersim_fuzz)
  target_link_libraries(wafersim_fuzz PRIVATE fuzz_targets)
  target_link_options(wafersim_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(wafersim_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()
