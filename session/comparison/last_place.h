#pragma once

#include <string>

#include "base/hdf5.h"
#include "base/setting.h"

namespace wafersim {

/// What a unit in the last place is, in a format that may be wider than any of a chip.
struct LastPlace {
  std::string format;
  int fraction_bits = 0;
  int min_exponent = 0;  ///< Of a normal number.

  /// Of floating-point numbers in a file.
  static LastPlace of(Hdf5Number stored);
  /// Any name but that of a standard format is an InputError.
  static LastPlace named(const Setting& name);

  /// How many steps from one value of the format to the next lie between two finite numbers. It is
  /// a fraction if they are not both of the format.
  double units_between(double a, double b) const;
};

}  // namespace wafersim
