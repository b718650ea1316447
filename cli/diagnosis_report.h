#pragma once

#include <string>
#include <vector>

#include "session/result/result.h"

namespace wafersim {

/// The tables of a result's diagnosis, each a block of lines.
std::vector<std::string> diagnosis_tables(const Result& result);

}  // namespace wafersim
