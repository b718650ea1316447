# One shared library with all the folders inside, so that its users need none of their libraries'
# headers, and see only what include/ declares.
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
add_library(wafersim_api SHARED ${sources})
add_library(wafersim::wafersim ALIAS wafersim_api)
target_link_libraries(wafersim_api PRIVATE wafersim_cli ${CMAKE_DL_LIBS})
target_link_options(wafersim_api PRIVATE LINKER:--no-undefined)
target_sources(wafersim_api PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/wafersim/wafersim.h)
target_compile_features(wafersim_api PUBLIC cxx_std_20)
set_target_properties(wafersim_api PROPERTIES
  OUTPUT_NAME wafersim EXPORT_NAME wafersim
  # Programs keep compiling against later releases, but must be compiled again.
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
wafersim_unite(wafersim_api)
wafersim_confine(wafersim_api api wafersim_cli)

file(RELATIVE_PATH library_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX})
target_compile_definitions(wafersim_api PRIVATE WAFERSIM_LIBRARY_TO_PREFIX="${library_to_prefix}")

install(TARGETS wafersim_api EXPORT wafersim FILE_SET HEADERS)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wafersim)
install(EXPORT wafersim NAMESPACE wafersim:: FILE wafersim-config.cmake DESTINATION ${package_folder})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(wafersim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wafersim-config-version.cmake DESTINATION ${package_folder})
