# base/shipped.cpp finds share/wafersim from the executable's own place, so the tree may be moved.
if(TARGET wafersim)
  install(TARGETS wafersim RUNTIME DESTINATION bin)
endif()
install(DIRECTORY configs workloads DESTINATION share/wafersim)
install(DIRECTORY docs/ DESTINATION share/doc/wafersim)
