wafersim_library(sim USES wafersim_fabric PRIVATE Boost::headers nlohmann_json::nlohmann_json)
