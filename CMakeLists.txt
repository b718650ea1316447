cmake_minimum_required(VERSION 3.25)
project(wafersim VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A simulator of wafer-scale accelerators")

option(WAFERSIM_TESTS "Build the tests" OFF)
option(WAFERSIM_BENCHMARKS "Build the benchmarks" OFF)
option(WAFERSIM_PYTHON "Build the Python extension" OFF)
option(WAFERSIM_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(WAFERSIM_UNITY "Compile the sources of each folder as one unit" ON)
set(WAFERSIM_SANITIZERS "" CACHE STRING "Passed to -fsanitize=, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

# Each folder may use only those before it.
foreach(folder base pe fabric sim graph mapping session cli)
  add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)

if(WAFERSIM_PYTHON)
  add_subdirectory(python)
endif()
if(WAFERSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WAFERSIM_TESTS OR WAFERSIM_FUZZ)
  add_subdirectory(fuzz)
endif()
if(WAFERSIM_BENCHMARKS)
  add_subdirectory(bench)
endif()
