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
endfunction()
