# A step of the build: fails if a file of FOLDER includes one of a folder that is not in ALLOWED.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

file(GLOB_RECURSE files RELATIVE ${root} ${root}/${FOLDER}/*.cpp ${root}/${FOLDER}/*.h)
list(JOIN ALLOWED "/, " allowed_text)
foreach(file IN LISTS files)
  file(STRINGS ${root}/${file} lines REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "[\"<]([^/\">]+)/" ignored "${line}")
    set(used "${CMAKE_MATCH_1}")
    if(line MATCHES "\\.\\./" OR (used AND IS_DIRECTORY ${root}/${used} AND NOT used IN_LIST ALLOWED))
      message(SEND_ERROR "${file}: ${line}\n"
                         "  fix: include only ${allowed_text}/, by their paths from the root")
    endif()
  endforeach()
endforeach()
