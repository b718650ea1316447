wafersim_library(graph
  USES wafersim_pe nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::zip onnx_proto)
