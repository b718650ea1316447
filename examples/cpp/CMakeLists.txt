# A project of its own, which uses an installed wafersim. See docs/library.md.
cmake_minimum_required(VERSION 3.25)
project(what_if LANGUAGES CXX)

find_package(wafersim 0.1 REQUIRED)
add_executable(what_if what_if.cpp)
target_link_libraries(what_if PRIVATE wafersim::wafersim)
