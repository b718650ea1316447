wafersim_library(pe USES wafersim_base PRIVATE Boost::headers PkgConfig::highway)
