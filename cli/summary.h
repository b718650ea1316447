#pragma once

#include <string>

#include "session/result/result.h"

namespace wafersim {

/// A result for people: its figures, its findings and a verdict.
std::string summary_of(const Result& result);

/// How far a run can be trusted, if runs of its kind were measured on its chip.
std::string error_in_words(const Standing& standing);

std::string text_of(Status status);

/// A finding and its fix.
std::string text_of(const Finding& finding);

}  // namespace wafersim
