wafersim_library(graph
  USES wafersim_pe nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::zip onnx_proto)

include(${PROJECT_SOURCE_DIR}/cmake/JoinTables.cmake)
wafersim_join_tables(wafersim_graph layers LayerType graph/layers/layer_type.h)
wafersim_join_tables(wafersim_graph optimizers OptimizerType graph/optimizers/optimizer_type.h)
