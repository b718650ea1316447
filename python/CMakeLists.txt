execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/bindings/*.cpp)
nanobind_add_module(_core NB_DOMAIN wafersim NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(_core PRIVATE wafersim_cli)
target_compile_options(nanobind-static PRIVATE -w)
wafersim_unite(_core)
wafersim_confine(_core python wafersim_cli)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION .)
else()
  # The package then works where it lies, which is how the tests and an editable install use it.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/wafersim)
endif()
