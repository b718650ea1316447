#pragma once

#include "mapping/lower/primitive.h"

namespace wafersim {

/// A contraction, a reduction or a lookup. Each tile sums its own block of `work`; operands that it
/// lacks pass by in pieces, and chains join the sums of the tiles.
void lower_sum(Primitive& primitive, const Layout& work, ZoneTensors& zone, Slot slot,
               const Tactics& tactics);

}  // namespace wafersim
