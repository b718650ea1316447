# base/shipped.cpp finds share/wafersim from the executable's own place, so the tree may be moved.
install(TARGETS wafersim RUNTIME DESTINATION bin)
install(DIRECTORY configs studies workloads DESTINATION share/wafersim)
install(DIRECTORY docs/ DESTINATION share/doc/wafersim)
