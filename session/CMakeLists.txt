wafersim_library(session
  USES wafersim_mapping nlohmann_json::nlohmann_json
  PRIVATE Boost::headers protobuf::libprotobuf)
