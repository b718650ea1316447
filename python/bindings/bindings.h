#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

// The module `wafersim._core`. Only the package calls it, and wafersim/_core.pyi describes it.

namespace wafersim {

namespace nb = nanobind;

void bind_result(nb::module_& module);
void bind_job(nb::module_& module);
void bind_run(nb::module_& module);
void bind_traced_graph(nb::module_& module);

}  // namespace wafersim
