# Compiles the sources of each folder as one unit. Most of the time for a file goes on the standard
# library, so this makes a first build and the lint about three times as fast. In return, the names
# that the files of one folder keep to themselves must differ. -DWAFERSIM_UNITY=OFF builds each file
# alone, which shows a missing include.
function(wafersim_unite target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER "${folder}" unit)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WAFERSIM_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Has the build of a target fail if its folder includes more than itself, the libraries named after
# it, and what those may include. So the design's order of folders is stated once, by what each USES.
function(wafersim_confine target folder)
  set(allowed)
  foreach(library IN LISTS ARGN)
    if(library MATCHES "^wafersim_")
      get_target_property(folders ${library} WAFERSIM_FOLDERS)
      list(APPEND allowed ${folders})
    endif()
  endforeach()
  list(APPEND allowed ${folder})
  list(REMOVE_DUPLICATES allowed)
  set_property(TARGET ${target} PROPERTY WAFERSIM_FOLDERS ${allowed})

  get_target_property(sources ${target} SOURCES)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(
    OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DALLOWED=${allowed}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${sources} ${headers} ${script}
    COMMENT "Checking what ${folder}/ includes"
    VERBATIM)
  target_sources(${target} PRIVATE includes.checked)
endfunction()

# Makes the current folder's sources the library wafersim_<folder>.
#   USES     what its headers need: other folders and libraries
#   PRIVATE  what only its sources need
function(wafersim_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(wafersim_${folder} STATIC ${sources})
  set_target_properties(wafersim_${folder} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(wafersim_${folder} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(wafersim_${folder} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  wafersim_unite(wafersim_${folder})
  wafersim_confine(wafersim_${folder} ${folder} ${arg_USES})
endfunction()
