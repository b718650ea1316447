#pragma once

// Comes before Highway's headers. One target for each width of vector is enough: the others would
// only lengthen the build.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
