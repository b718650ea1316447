wafersim_library(sim USES wafersim_fabric PRIVATE Boost::headers)
