#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace wafersim {

/// No mapping fits the chip. The message names the layer and both sizes.
class DoesNotFit : public std::runtime_error {
 public:
  struct Shortage {
    std::string layer;
    int64_t needed_bytes = 0;     ///< On one PE, at best; 0 if the lack is not of SRAM.
    int64_t available_bytes = 0;  ///< On one PE.
    std::string fix;
    int64_t needed_hbm_bytes = 0;  ///< On one chip, at best; 0 if the lack is not of HBM.
    int enough_systems = 0;        ///< Chips whose HBM would do; 0 if no cluster's would.
  };

  DoesNotFit(const std::string& message, Shortage shortage)
      : std::runtime_error(message), shortage_(std::move(shortage)) {}

  const Shortage& shortage() const { return shortage_; }

 private:
  Shortage shortage_;
};

}  // namespace wafersim
