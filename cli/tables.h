#pragma once

#include <string>

#include "session/result/result.h"

// Each has a row for every layer or stage, or for the busiest of many. The result must have a model
// and its performance.

namespace wafersim {

std::string layer_table(const Result& result);
std::string stage_table(const Result& result);

}  // namespace wafersim
