#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/plots/demands.h"
#include "session/plots/exponents.h"
#include "session/result/result.h"
#include "sim/conductor/timeline.h"

namespace wafersim {

inline constexpr int kPlotsFormatVersion = 1;

/// What a report draws beyond the figures of a result. docs/reports.md describes its file.
struct Plots {
  struct Map {
    std::string name;
    bool is_measured = false;  ///< By the cycle engine. Otherwise the program fixes it.
    HeatMap map;
  };

  struct Layer {
    double flops = 0;  ///< In a step.
    MovedBytes bytes;
  };

  Chip chip;
  std::vector<Map> maps;
  Timeline timeline;
  std::vector<Layer> layers;
  std::optional<Exponents> exponents;
};

// Each of these gives a result its `plots`, once it has its `performance` or `delivery`.

/// Of a kernel, or of a model that is only timed.
void plot_program(const Program& program, const Chip& chip, Result& result);
/// `rows` are for `exponents_of`.
void plot_run(Session& session, Mode mode, Result& result, const Dataset* rows = nullptr);
void plot_traffic(const Chip& chip, Result& result);

std::string to_json(const Plots& plots);

}  // namespace wafersim
