wafersim_library(pe USES wafersim_base PRIVATE PkgConfig::highway)
