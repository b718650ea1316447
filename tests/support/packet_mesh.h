#pragma once

#include "base/chip_file.h"

namespace wafersim::testing {

/// The shipped mesh of packet routers, with changes to the keys under `fabric`.
inline Chip mesh_with(std::string_view changes = "{}") {
  return load_chip(Setting::parse("mesh", "test"),
                   Setting().with("fabric", Setting::parse(changes, "test")));
}

}  // namespace wafersim::testing
