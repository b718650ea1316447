#pragma once

#include "base/chip_file.h"

namespace wafersim {

/// Reads every parameter that a chip of its kind uses, from the keys of its file.
void read_parameters(Section& keys, const ChipVocabulary& vocabulary, Chip& chip);

}  // namespace wafersim
