#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <iostream>

#include "cli/arguments.h"
#include "cli/chip_table.h"
#include "cli/compare.h"
#include "cli/convert.h"
#include "cli/interrupt.h"
#include "cli/list.h"
#include "cli/progress_bar.h"
#include "cli/report/report.h"
#include "cli/study/sweep.h"
#include "cli/summary.h"
#include "cli/validate.h"
#include "session/commands.h"
#include "session/diagnosis/diagnose.h"
#include "session/several_chips.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

constexpr int kExitNo = 1;
constexpr int kExitBadInput = 2;
constexpr int kExitInternalError = 3;

int exit_status(Status status) {
  switch (status) {
    case Status::ok: return 0;
    case Status::bad_input: return kExitBadInput;
    case Status::interrupted: return kExitInterrupted;
    case Status::internal_error: return kExitInternalError;
    default: return kExitNo;
  }
}

WorkloadDocument open_document(const Arguments& arguments) {
  WorkloadDocument document = WorkloadDocument::open(arguments.workload);
  document.keeps_file_settings = arguments.command == Command::check;
  for (const auto& [key, value] : arguments.settings) document.set(key, value);
  return document;
}

Result run_with_progress(const AnyWorkload& workload, const Arguments& arguments) {
  // Only a model's values are work that an interrupted run could store.
  const auto* of_model = std::get_if<Workload>(&workload);
  if (of_model != nullptr && !of_model->run.timing_only) defer_interrupts();
  ProgressBar bar;
  const auto command = arguments.command == Command::diagnose ? diagnose_workload : run_workload;
  return command(workload, {.threads = arguments.threads,
                            .resume = arguments.resume,
                            .on_progress = [&](const Progress& now) { bar.show(now); },
                            .interrupted = interrupt_requested,
                            .plots = true,
                            .on_stored = add_report});
}

Status answer(const Result& result, bool json) {
  // These two are no answer to the question, so they go where errors go.
  const bool failed = result.status == Status::bad_input || result.status == Status::internal_error;
  for (const Finding& finding : result.findings) {
    const bool ended_it = failed && &finding == &result.findings.back() &&
                          finding.severity == Finding::Severity::error;
    if (ended_it || finding.rule == kNotStoredRule) std::cerr << text_of(finding);
  }
  if (json) {
    std::cout << to_json(result);
  } else if (!failed || lacks_files(result)) {
    std::cout << summary_of(result);
  }
  return result.status;
}

/// For the workload's chip, or for each of a list.
Status answer_for_chips(const Arguments& arguments, bool json, const WorkloadCommand& command) {
  const WorkloadDocument document = open_document(arguments);
  if (!lists_chips(document)) return answer(command(read_any_workload(document)), json);
  const std::vector<Result> runs = on_each_chip(document, command);
  std::cout << (json ? to_json(runs) : chip_table(runs));
  return status_of(runs);
}

/// Destructors may allocate, as those of JSON do, and no exception can leave one.
[[noreturn]] void end_after_stray_exception() {
  try {
    if (const auto stray = std::current_exception()) std::rethrow_exception(stray);
  } catch (const std::bad_alloc&) {
    std::cerr << "error: this computer ran out of memory\n"
                 "  fix: give wafersim more, or use a smaller model or file\n";
    std::_Exit(kExitBadInput);
  } catch (const std::exception& fault) {
    std::cerr << "internal error: " << fault.what() << '\n';
  }
  std::abort();
}

Status carry_out(const Arguments& arguments, bool json) {
  switch (arguments.command) {
    case Command::diagnose:
    case Command::run:
      return answer_for_chips(arguments, json, [&](const AnyWorkload& workload) {
        return run_with_progress(workload, arguments);
      });
    case Command::check: return answer_for_chips(arguments, json, check_workload);
    case Command::compile:
      return answer_for_chips(arguments, json, [&](const AnyWorkload& workload) {
        std::ostream& listing = json ? std::cerr : std::cout;
        return compile_workload(workload, arguments.dump ? &listing : nullptr);
      });
    case Command::convert:
      return convert_file(open_document(arguments),
                          {arguments.output, arguments.fix, arguments.force}, json);
    case Command::validate: return validate_tables(arguments, json);
    case Command::compare: return compare_sides(arguments, json);
    case Command::sweep: return sweep_study(arguments, json);
    case Command::report: std::cout << report_command(arguments.report_dir, json); break;
    case Command::list: std::cout << list_shipped(json); break;
  }
  return Status::ok;
}

}  // namespace
}  // namespace wafersim

// jemalloc's options. It crashes if it has no memory to make a new thread's own arena.
extern "C" {
__attribute__((visibility("default"))) const char* malloc_conf = "narenas:1";
}

int main(int argc, char** argv) {
  using namespace wafersim;
  exit_on_interrupt();
  std::set_terminate(end_after_stray_exception);
  // A limit on the size of files then fails a write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);

  const bool json = asks_for_json(argc, argv);
  Status status = Status::ok;
  Result failure;
  attempt(failure, [&] {
    if (const auto arguments = parse_arguments(argc, argv)) status = carry_out(*arguments, json);
  });
  if (failure.status != Status::ok) status = answer(failure, json);
  if (!std::cout.flush()) {
    std::cerr << "error: standard output cannot be written: " << std::strerror(errno)
              << "\n  fix: free some space, or send it elsewhere\n";
    return kExitBadInput;
  }
  return exit_status(status);
}
