wafersim_library(mapping USES wafersim_graph wafersim_sim PRIVATE Boost::headers)
