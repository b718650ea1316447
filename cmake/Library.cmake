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
endfunction()
