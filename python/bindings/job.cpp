#include "python/bindings/job.h"

#include <fmt/ranges.h>

#include "cli/report/report.h"
#include "graph/import/tree_setting.h"
#include "python/bindings/long_call.h"
#include "session/commands.h"
#include "session/diagnosis/diagnose.h"

namespace wafersim {
namespace {

WeightSource source_of(const std::map<std::string, ArrayIn<float>>& weights) {
  return [weights](const std::string& layer, const std::string& weight, const Shape& shape) {
    const auto found = weights.find(layer + '/' + weight);
    if (found == weights.end() || shape_of(found->second) != shape) {
      throw InputError({"weights"},
                       fmt::format("there is no {}/{} of shape {}", layer, weight, shape),
                       "give every weight of the model, with Keras's names and shapes");
    }
    return copy_of(found->second);
  };
}

Setting setting_of_json(const std::string& json, const std::string& source) {
  return setting_of(Tree::parse(json), source);
}

/// One of the commands that simulate, which store their work if they are interrupted.
Result simulate(const Job& job, Result (*command)(const AnyWorkload&, const RunOptions&),
                int threads, bool resume) {
  Result result;
  LongCall call;
  call.run([&] {
    result = command(job.read(), {.threads = threads,
                                  .resume = resume,
                                  .interrupted = [&] { return call.interrupted(); },
                                  .plots = true,
                                  .on_stored = add_report});
  });
  return result;
}

}  // namespace

AnyWorkload Job::read() const {
  if (inputs.empty() && weights.empty()) return read_any_workload(document);
  Workload workload = read_workload(document);
  if (!inputs.empty()) {
    workload.data.source = Dataset::of(
        batch_of({views_of(inputs), views_of(labels)}, workload.model, workload.run.mode));
  }
  if (!weights.empty()) {
    workload.model.weights_file.reset();
    workload.model.imported_weights = source_of(weights);
  }
  return workload;
}

void bind_job(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def_static("open", [](const std::string& name) { return Job{WorkloadDocument::open(name)}; })
      .def_static("parse",
                  [](const std::string& json) {
                    return Job{{setting_of_json(json, "the workload"), "workload"}};
                  })
      .def("copy", [](const Job& job) { return job; })
      .def("set_json",
           [](Job& job, const std::string& key, const std::string& json,
              const std::string& source) { job.document.set(key, setting_of_json(json, source)); })
      .def("set_yaml",
           [](Job& job, const std::string& key, const std::string& yaml,
              const std::string& source) { job.document.set(key, Setting::parse(yaml, source)); })
      .def("set_rows",
           [](Job& job, std::vector<ArrayIn<float>> inputs, std::vector<ArrayIn<float>> labels) {
             job.inputs = std::move(inputs);
             job.labels = std::move(labels);
           })
      .def("set_weights",
           [](Job& job, std::map<std::string, ArrayIn<float>> weights) {
             job.weights = std::move(weights);
           })
      .def("check",
           [](Job job) {
             job.document.keeps_file_settings = true;
             return long_call([&] { return check_workload(job.read()); });
           })
      .def("compile",
           [](const Job& job) {
             return long_call([&] { return compile_workload(job.read(), nullptr); });
           })
      .def("run", [](const Job& job, int threads,
                     bool resume) { return simulate(job, run_workload, threads, resume); })
      .def("diagnose", [](const Job& job, int threads, bool resume) {
        return simulate(job, diagnose_workload, threads, resume);
      });
}

}  // namespace wafersim
