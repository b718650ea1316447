#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace wafersim {

/// One row of a SCALE-Sim topology. A product has only `height` (M), `filters` (N) and `channels`
/// (K).
struct TopologyRow {
  std::string name;
  int64_t height = 1;
  int64_t width = 1;
  int64_t filter_height = 1;
  int64_t filter_width = 1;
  int64_t channels = 1;
  int64_t filters = 1;
  int64_t stride = 1;
  int64_t stride_across = 0;  ///< 0 if it is the same.
  int64_t batch = 1;
  double sparsity = 0;
};

struct Topology {
  bool of_products = false;  ///< As against convolutions.
  std::vector<TopologyRow> rows;
  std::vector<std::string> assumptions;
};

/// Throws one InputError for all the rows that cannot be read.
Topology read_topology(const std::filesystem::path& file);

}  // namespace wafersim
