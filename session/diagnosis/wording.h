#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "session/result/result.h"

namespace wafersim {

std::string_view name_of(Fault::Rule rule);
std::string_view name_of(Fault::Phase phase);

/// Such as "in step 3, in the forward pass of dense_1".
std::string place_in_words(const Fault& fault, const Result& result);

/// As `--set` flags, quoted for a POSIX shell where they need it.
std::string as_flags(const std::vector<KeyValue>& changes);

/// Puts the faults of a result's diagnosis among its findings, in place of the run's own guess at
/// why it diverged.
void report_faults(Result& result);

}  // namespace wafersim
