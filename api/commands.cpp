#include "session/commands.h"

#include <wafersim/wafersim.h>

#include "api/boundary.h"
#include "cli/report/report.h"
#include "session/diagnosis/diagnose.h"

namespace wafersim::api {
namespace {

Result answer_of(const auto& command) { return Result(answered(guarded(command))); }

Result simulate(decltype(run_workload) command, const Workload& workload, const Options& options) {
  return answer_of([&] {
    return command(read_any_workload(workload.document()),
                   {.threads = host_threads(options.threads),
                    .resume = options.resume,
                    .interrupted = options.interrupted,
                    .plots = true,
                    .on_stored = add_report});
  });
}

}  // namespace

Workload::Workload(WorkloadDocument document)
    : document_(std::make_shared<const WorkloadDocument>(std::move(document))) {}

Workload Workload::open(const std::string& name_or_file) {
  return guarded([&] { return Workload(WorkloadDocument::open(name_or_file)); });
}

Workload Workload::parse(std::string_view yaml) {
  return guarded(
      [&] { return Workload(WorkloadDocument{Setting::parse(yaml, "the workload"), "workload"}); });
}

Workload Workload::with(const std::string& key, const std::string& yaml) const {
  return guarded([&] {
    WorkloadDocument changed = *document_;
    changed.set(key, Setting::parse(yaml, key + '=' + yaml));
    return Workload(std::move(changed));
  });
}

Result check(const Workload& workload) {
  return answer_of([&] {
    WorkloadDocument as_written = workload.document();
    as_written.keeps_file_settings = true;
    return check_workload(read_any_workload(as_written));
  });
}

Result compile(const Workload& workload) {
  return answer_of(
      [&] { return compile_workload(read_any_workload(workload.document()), nullptr); });
}

Result run(const Workload& workload, const Options& options) {
  return simulate(run_workload, workload, options);
}

Result diagnose(const Workload& workload, const Options& options) {
  return simulate(diagnose_workload, workload, options);
}

}  // namespace wafersim::api
