find_package(doctest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

add_library(test_support OBJECT support/main.cpp)
target_link_libraries(test_support PUBLIC doctest::doctest rapidcheck)
target_compile_definitions(test_support PUBLIC WAFERSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program for each folder, linked to that folder's library alone.
foreach(folder base pe fabric sim graph mapping session api)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE wafersim_${folder} test_support)
  # The tests spend their time in the libraries, so optimizing them would only slow the build.
  target_compile_options(${folder}_tests PRIVATE -O0)
  wafersim_unite(${folder}_tests)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 900)
endforeach()

# To write the HDF5 files that wafersim itself never would.
target_link_libraries(base_tests PRIVATE PkgConfig::hdf5)
# To be a program with a SystemC model of its own.
target_link_libraries(fabric_tests PRIVATE PkgConfig::systemc)

# Only for the lint: test_installed.py builds the example as a project of its own.
add_library(example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/what_if.cpp)
target_link_libraries(example PRIVATE wafersim::wafersim)
