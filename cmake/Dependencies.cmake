# Finds all that the project needs, and names every missing Debian package in one message.

macro(wafersim_find debian_package name)
  find_package(${name} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

macro(wafersim_find_module debian_package name module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

set(missing_packages)
find_package(Threads REQUIRED)
wafersim_find(pkg-config PkgConfig)
wafersim_find(libboost-graph-dev Boost CONFIG)
wafersim_find(libcli11-dev CLI11 CONFIG)
wafersim_find(libfmt-dev fmt CONFIG)
wafersim_find(nlohmann-json3-dev nlohmann_json CONFIG)
# Only ONNX's messages are used. Its package names Protobuf, but does not look for it.
wafersim_find(libprotobuf-dev Protobuf)
wafersim_find(libonnx-dev ONNX CONFIG)
wafersim_find(libssl-dev OpenSSL COMPONENTS Crypto)
wafersim_find(zlib1g-dev ZLIB)
wafersim_find_module(libhdf5-dev hdf5 hdf5)
wafersim_find_module(libhwy-dev highway libhwy)
wafersim_find_module(libjemalloc-dev jemalloc jemalloc)
wafersim_find_module(libsystemc-dev systemc systemc)
wafersim_find_module(libyaml-cpp-dev yaml yaml-cpp)
wafersim_find_module(libzip-dev zip libzip)
if(WAFERSIM_PYTHON)
  if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  endif()
  wafersim_find(python3-dev Python 3.11 COMPONENTS Interpreter Development.Module)
endif()
if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "wafersim needs libraries that this system lacks.\n"
                      "  fix: as root, run: apt-get install ${names}")
endif()

# Debian builds SystemC as C++17, and its headers refuse to link under any other name for that.
set_property(TARGET PkgConfig::systemc APPEND PROPERTY
             INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=201703L)
# Debian 13's ONNX has its targets in a namespace, and Debian 12's does not.
if(TARGET ONNX::onnx_proto AND NOT TARGET onnx_proto)
  add_library(onnx_proto ALIAS ONNX::onnx_proto)
endif()

# The mapper makes and drops millions of short lists, on which glibc's allocator takes as long as
# all else. Only programs link this: a library must leave the choice to the process that loads it,
# and the sanitizers bring their own.
add_library(wafersim_allocator INTERFACE)
if(NOT WAFERSIM_SANITIZERS)
  target_link_libraries(wafersim_allocator INTERFACE PkgConfig::jemalloc)
endif()
