wafersim_library(mapping USES wafersim_graph wafersim_sim PRIVATE Boost::headers)
target_compile_definitions(wafersim_mapping PRIVATE WAFERSIM_VERSION="${PROJECT_VERSION}")
