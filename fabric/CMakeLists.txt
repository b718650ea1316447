wafersim_library(fabric USES wafersim_pe PRIVATE PkgConfig::systemc)
