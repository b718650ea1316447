#pragma once

#include <cstdint>
#include <string>

#include "cli/study/finished_study.h"

namespace wafersim {

/// A study for people: its counts, its front, the keys that matter, and why points failed.
std::string summary_of(const FinishedStudy& study, int64_t reused);

}  // namespace wafersim
