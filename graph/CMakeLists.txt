wafersim_library(graph USES wafersim_pe)
