#pragma once

#include <span>
#include <string>

#include "session/result/result.h"

namespace wafersim {

/// The results of one workload on several chips, for people: a row for each, then their findings.
std::string chip_table(std::span<const Result> runs);

}  // namespace wafersim
