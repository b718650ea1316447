#pragma once

#include "graph/import/operators/draft.h"

// Finds what an exporter has taken apart.

namespace wafersim::operators {

/// Makes a draft a normalization, if it is the last step of one that is spelt out as means and
/// formulas. The steps before it stay, for whatever else reads them.
void recognize_normalization(Drafts& drafts, int layer);

/// GELU or SiLU of a variable, if that is what the formula computes. Otherwise the formula.
Formula with_activation_recognized(const Formula& formula);

}  // namespace wafersim::operators
