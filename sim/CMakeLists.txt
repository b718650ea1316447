wafersim_library(sim USES wafersim_fabric PRIVATE nlohmann_json::nlohmann_json)
