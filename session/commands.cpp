#include "session/commands.h"

#include <chrono>
#include <fstream>
#include <string>

#include "base/interruption.h"
#include "graph/step/step_size.h"
#include "session/advice.h"
#include "session/plots/plots.h"
#include "session/result/figures.h"
#include "session/result/standing.h"
#include "session/run/kernel_run.h"
#include "session/run/simulate.h"
#include "session/run/traffic_run.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

Finding error(std::string_view rule, std::string message, std::string fix) {
  return {.rule = std::string(rule), .message = std::move(message), .fix = std::move(fix)};
}

/// getrusage would count the program that started this one too, such as a Python with TensorFlow.
int64_t peak_rss_bytes() {
  constexpr std::string_view kField = "VmHWM:";
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(kField)) return std::stoll(line.substr(kField.size())) * 1024;
  }
  return 0;
}

void record_exception(Result& result) {
  constexpr char kReport[] = "report this as a fault of wafersim, with the workload";
  try {
    throw;
  } catch (const InputError& bad) {
    result.fail(Status::bad_input, error("bad-input", bad.problem(), bad.fix()));
  } catch (const std::filesystem::filesystem_error& bad) {
    result.fail(Status::bad_input,
                error("bad-input", bad.path1().string() + ": " + bad.code().message(),
                      "check the path and its permissions"));
  } catch (const std::bad_alloc&) {
    result.fail(Status::bad_input, error("bad-input", "this computer ran out of memory",
                                         "pass --timing-only, or use a smaller model or batch"));
  } catch (const DoesNotFit& misfit) {
    result.shortage = misfit.shortage();
    Finding finding = error(kDoesNotFitRule, misfit.what(), misfit.shortage().fix);
    if (!misfit.shortage().layer.empty()) finding.layer = misfit.shortage().layer;
    result.fail(Status::does_not_fit, std::move(finding));
  } catch (const Interrupted&) {
    result.status = Status::interrupted;
  } catch (const Deadlock& deadlock) {
    result.fail(Status::deadlock, error("deadlock", deadlock.what(),
                                        "try another run.execution or run.grid, or deeper queues"));
  } catch (const std::exception& fault) {
    result.fail(Status::internal_error, error("internal-error", fault.what(), kReport));
  }
}

/// Lists the rules' findings. Returns whether the work may go on.
bool passes_rules(const Workload& workload, bool stop_on_error, Result& result) {
  result.findings = check_rules(workload);
  if (stop_on_error && has_error(result.findings)) result.status = Status::rejected;
  return result.status == Status::ok;
}

/// Does work that maps the model. If that does not fit, the failure gains advice.
void with_advice(const Workload& workload, const std::function<void()>& work) {
  try {
    work();
  } catch (const DoesNotFit& misfit) {
    DoesNotFit::Shortage shortage = misfit.shortage();
    shortage.fix = advice_for(workload, shortage);
    throw DoesNotFit(misfit.what(), std::move(shortage));
  }
}

// What each command does to a model, to a kernel and to traffic. Rules bind only models, and
// traffic has no program.

struct Check {
  void operator()(const Workload& workload, Result& result) const {
    if (!passes_rules(workload, /*stop_on_error=*/true, result)) return;
    // Some faults of a model show only in a mode or at a batch size.
    Workload within_limit = workload;
    const auto excess = excess_of_step(workload.model, workload.data.batch_size);
    if (excess && excess->largest_batch > 0) {
      result.warn("step-too-large", excess->cause, excess->fix);
      within_limit.data.batch_size = excess->largest_batch;
    }
    build_step_graph(within_limit, workload.run.mode);
  }
  void operator()(const KernelWorkload&, Result&) const {}
  void operator()(const TrafficWorkload&, Result&) const {}
};

struct Compile {
  std::ostream* listing;

  void operator()(const Workload& workload, Result& result) const {
    if (!passes_rules(workload, workload.run.stop_on_rule_error, result)) return;
    with_advice(workload, [&] {
      const CompiledStep compiled(workload, workload.run.mode, /*threads=*/1);
      describe_mapping(compiled, workload.chip, result);
      if (listing != nullptr) dump(compiled.program(), *listing);
    });
  }
  void operator()(const KernelWorkload& workload, Result& result) const {
    const Program program = map_kernel(workload, result);
    if (listing != nullptr) dump(program, *listing);
  }
  void operator()(const TrafficWorkload&, Result&) const {}
};

struct Simulate {
  const RunOptions& options;
  const ModelDir& folder;

  void operator()(const Workload& workload, Result& result) const {
    if (!passes_rules(workload, workload.run.stop_on_rule_error, result)) return;
    const auto work = [&] { simulate(workload, options, folder, result); };
    options.advice ? with_advice(workload, work) : work();
    if (result.performance) result.standing = standing_of(workload, result);
  }
  void operator()(const KernelWorkload& workload, Result& result) const {
    run_kernel(workload, options, folder, result);
    result.standing = standing_of(workload, result);
  }
  void operator()(const TrafficWorkload& workload, Result& result) const {
    run_traffic(workload, options.threads, folder, result);
    if (options.plots) plot_traffic(workload.chip, result);
  }
};

Result carry_out(const auto& command, const AnyWorkload& any) {
  Result result;
  const auto describe_and_do = [&](const auto& workload) {
    describe_workload(workload, result);
    command(workload, result);
  };
  attempt(result, [&] { std::visit(describe_and_do, any); });
  return result;
}

}  // namespace

Result check_workload(const AnyWorkload& workload) { return carry_out(Check{}, workload); }

Result compile_workload(const AnyWorkload& workload, std::ostream* listing) {
  Result result = carry_out(Compile{listing}, workload);
  fail_if_files_lack(result);
  return result;
}

Result run_workload(const AnyWorkload& workload, const RunOptions& options) {
  ModelDir folder(std::visit([](const auto& kind) { return kind.run.model_dir; }, workload));
  const auto claim_and_simulate = [&](const auto& kind, Result& result) {
    folder.claim();
    prepare_places_of_traces(kind.run);
    Simulate{options, folder}(kind, result);
  };
  Result result = carry_out(claim_and_simulate, workload);
  // A slip on the command line must not cost the result of the run before it.
  if (result.status == Status::bad_input) return result;

  conclude(result, folder, options);
  return result;
}

void conclude(Result& result, const ModelDir& folder, const RunOptions& options) {
  // Not attempted on the result itself, whose `host` must stay as it is stored.
  Result outcome;
  attempt(outcome, [&] {
    store_result(result, folder);
    options.on_stored(result);
  });
  if (outcome.status != Status::ok) result.fail(outcome.status, outcome.findings.back());
}

void attempt(Result& result, const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  try {
    work();
  } catch (const std::exception&) {
    record_exception(result);
  }
  result.host.seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  result.host.peak_rss_bytes = peak_rss_bytes();
}

}  // namespace wafersim
