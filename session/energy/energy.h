#pragma once

#include <string_view>
#include <vector>

namespace wafersim {

/// What a step costs on all its systems. A kernel, or a run of traffic, is one step.
struct Energy {
  /// One kind of event, or one cause of idle power.
  struct Part {
    std::string_view name;
    double joules = 0;
    double count = 0;  ///< Of events.
  };

  std::vector<Part> events;  ///< The kinds that this chip can have.
  std::vector<Part> idle;
  double seconds = 0;
  double joules = 0;
  double idle_watts = 0;
  std::vector<double> joules_by_layer;  ///< With their shares of the idle energy.

  double watts() const { return joules / seconds; }
};

}  // namespace wafersim
