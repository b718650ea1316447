#include "base/chip_file.h"
#include "base/numerics_spec.h"
#include "base/shipped.h"
#include "graph/import/tree_setting.h"
#include "python/bindings/bindings.h"
#include "session/commands.h"
#include "session/run/host_threads.h"

namespace wafersim {
namespace {

/// Raises what wafersim/errors.py has for the status that a command would end with.
void raise_in_python(const std::exception_ptr& thrown, void*) {
  Result failure;
  attempt(failure, [&] { std::rethrow_exception(thrown); });
  if (failure.status == Status::interrupted) return PyErr_SetNone(PyExc_KeyboardInterrupt);
  const nb::object error = nb::module_::import_("wafersim.errors").attr("error_of")(failure);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

}  // namespace
}  // namespace wafersim

NB_MODULE(_core, module) {
  using namespace wafersim;
  // A script's globals may hold a run to the very end, which is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.attr("MOST_THREADS") = kMostThreads;
  module.attr("PRECISION_MODES") =
      std::vector<std::string>(kPrecisionModeNames.begin(), kPrecisionModeNames.end());
  module.def("set_install_prefix", set_install_prefix);
  module.def("rules_of_chip", [](const std::string& name_or_file) {
    return load_chip(setting_of(Tree(name_or_file), "--arch")).rules;
  });
  bind_result(module);
  bind_job(module);
  bind_run(module);
  bind_traced_graph(module);
}
