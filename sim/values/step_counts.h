#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "pe/arithmetic.h"
#include "pe/tensor.h"

namespace wafersim {

/// The three kinds of a layer's numbers. `weights` includes the optimizer's work on them.
enum class Quantity : uint8_t { activations, gradients, weights };

inline constexpr std::array kQuantities{Quantity::activations, Quantity::gradients,
                                        Quantity::weights};

constexpr std::string_view name_of(Quantity quantity) {
  constexpr std::string_view kNames[] = {"activations", "gradients", "weights"};
  return kNames[size_t(quantity)];
}

constexpr Quantity quantity_of(MemoryKind kind) {
  if (kind == MemoryKind::weights || kind == MemoryKind::optimizer) return Quantity::weights;
  return kind == MemoryKind::gradients ? Quantity::gradients : Quantity::activations;
}

template <typename T>
struct PerQuantity {
  std::array<T, kQuantities.size()> items{};

  bool operator==(const PerQuantity&) const = default;
  T& operator[](Quantity quantity) { return items[size_t(quantity)]; }
  const T& operator[](Quantity quantity) const { return items[size_t(quantity)]; }
};

using LayerCounts = PerQuantity<NumericCounts>;

inline NumericCounts total_of(const LayerCounts& layer) {
  NumericCounts total;
  for (const NumericCounts& counts : layer.items) total += counts;
  return total;
}

/// Whether a result went beyond its format's range, or was no number. Underflow is routine.
inline bool left_range(const NumericCounts& counts) { return counts.overflows + counts.nans > 0; }

/// What went wrong in one step.
struct StepCounts {
  struct Site {
    int layer = 0;
    Quantity quantity = Quantity::activations;
    bool overflowed = false;  ///< Otherwise it made only NaNs.
  };

  std::vector<LayerCounts> layers;
  std::optional<Site> first;  ///< Of those that left the range, in the order of the work.

  void add(int layer, MemoryKind kind, const NumericCounts& counts) {
    layers.at(layer)[quantity_of(kind)] += counts;
    if (!first && left_range(counts)) first = {layer, quantity_of(kind), counts.overflows > 0};
  }
};

}  // namespace wafersim
