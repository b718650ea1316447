#include "session/result/result.h"

#include "base/files.h"
#include "cli/report/report.h"
#include "cli/summary.h"
#include "python/bindings/arrays.h"
#include "session/storage/stored_format.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

Finding finding_of(const nb::dict& given) {
  const auto text = [&](const char* key) { return nb::cast<std::string>(given[key]); };
  const bool is_error = text("severity") == name_of(Finding::Severity::error);
  Finding finding{text("rule"), is_error ? Finding::Severity::error : Finding::Severity::warning,
                  text("message"), text("fix")};
  if (given.contains("layer")) finding.layer = text("layer");
  if (given.contains("step")) finding.step = nb::cast<int64_t>(given["step"]);
  if (given.contains("file")) finding.origin = {text("file"), nb::cast<int>(given["line"])};
  return finding;
}

void set_findings(Result& result, const std::vector<nb::dict>& findings) {
  result.findings.clear();
  for (const nb::dict& finding : findings) result.findings.push_back(finding_of(finding));
}

void set_status(Result& result, const std::string& name) {
  const auto found = std::ranges::find(kStatusNames, name);
  ensure(found != kStatusNames.end(), "no such status");
  result.status = Status(found - kStatusNames.begin());
}

void store_in(Result& result, const std::filesystem::path& folder) {
  store_result(result, ModelDir(folder));
  add_report(result);
}

std::map<std::string, ArrayOut<float>> read_arrays(const std::filesystem::path& file,
                                                   const std::string& prefix) {
  const Hdf5Reader reader(file);
  require_known_version(reader);
  std::map<std::string, ArrayOut<float>> arrays;
  for (const std::string& path : reader.datasets()) {
    if (path.starts_with(prefix)) arrays[path] = array_of(reader.floats(path), reader.shape(path));
  }
  return arrays;
}

}  // namespace

void bind_result(nb::module_& module) {
  nb::class_<Result>(module, "Result")
      .def(nb::init<>())
      .def("json", [](const Result& result) { return to_json(result); })
      .def("summary", summary_of)
      .def("set_findings", set_findings)
      .def("set_status", set_status)
      .def("set_host_seconds",
           [](Result& result, double seconds) { result.host.seconds = seconds; })
      .def("assume",
           [](Result& result, const std::string& what) {
             result.provenance.value().assumptions.push_back(what);
           })
      .def("store_in", store_in)
      .def("store_as", [](const Result& result, const std::filesystem::path& file) {
        write_file(file, to_json(result));
      });
  module.def("read_arrays", read_arrays);
  module.def("require_known_version",
             nb::overload_cast<const std::filesystem::path&, int64_t, int>(require_known_version));
  module.def("prepare_place_for", prepare_place_for);
  module.def("write_or_rescue", [](const std::filesystem::path& file, const nb::bytes& bytes) {
    remove_abandoned(absolute(file).parent_path());
    write_or_rescue(file, {bytes.c_str(), bytes.size()});
  });
  nb::class_<Temporary>(module, "TemporaryFolder")
      .def("__init__",
           [](Temporary* place, const std::filesystem::path& parent) {
             prepare_folder(parent);
             new (place) Temporary(Temporary::Kind::folder, parent);
           })
      .def_prop_ro("path", &Temporary::path);
}

}  // namespace wafersim
