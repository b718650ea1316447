#pragma once

// Comes before Highway's headers. One target for each width of vector is enough: the others would
// only lengthen the build.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_SCALAR))

// Where the host has none of those, fall back on single lanes: Highway 1.2's emulated vectors give
// 0 for a division by zero.
#define HWY_BROKEN_EMU128 1
