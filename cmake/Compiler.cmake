set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The Python extension is made of the same libraries, and must keep their symbols to itself.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
# A compiler that the project is not tested with has other warnings, which must not stop a user.
set(newest_tested_GNU 14)
set(newest_tested_Clang 19)
string(REGEX MATCH "^[0-9]+" compiler_major "${CMAKE_CXX_COMPILER_VERSION}")
if(compiler_major LESS_EQUAL "${newest_tested_${CMAKE_CXX_COMPILER_ID}}")
  add_compile_options(-Werror)
endif()
# Designated initializers leave out what has a default.
add_compile_options(-Wno-missing-field-initializers)
# A multiply and add that the compiler fused would make results depend on the host.
add_compile_options(-ffp-contract=off)
# Messages name source files from the root, wherever that is.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

if(WAFERSIM_SANITIZERS)
  add_compile_options(-fsanitize=${WAFERSIM_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WAFERSIM_SANITIZERS})
endif()

if(WAFERSIM_FUZZ)
  # Clang's warnings are left to the lint, which knows those of GCC's library from ours.
  add_compile_options(-fsanitize=fuzzer-no-link -w)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
