#include "cli/summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "base/units.h"
#include "cli/diagnosis_report.h"
#include "cli/energy_lines.h"
#include "cli/tables.h"
#include "cli/words.h"
#include "session/storage/storing.h"

namespace wafersim {
namespace {

constexpr size_t kMostFailedCuresShown = 4;
constexpr double kLeastShareShown = 0.005;
/// A model that is further than this from the bound is too small for the wafer, so it says nothing.
constexpr double kFarFromLaneBound = 30;

using Lines = std::vector<std::string>;

std::string entry(std::string_view label, const Lines& lines) {
  if (lines.empty()) return {};
  return fmt::format("  {:<12}{}\n", label, fmt::join(lines, "\n              "));
}

/// What was asked of the chip.
std::string task(const Result& result) {
  if (const auto& kernel = result.kernel) {
    const std::string by =
        kernel->algorithm ? fmt::format(" by {}", kReduceAlgorithmNames[size_t(*kernel->algorithm)])
                          : "";
    return fmt::format("{}{}, {}", kKernelTypeNames[size_t(kernel->type)], by,
                       name_of(kernel->format));
  }
  if (const auto& traffic = result.traffic) {
    return fmt::format("{} traffic on {} x {} nodes, {} a packet",
                       kTrafficPatternNames[size_t(traffic->pattern)], traffic->grid.width,
                       traffic->grid.height, counted(traffic->packet_flits, "flit"));
  }
  const Result::Model& model = result.model.value();
  return fmt::format("{}, batch {}, {}", kModeNames[size_t(model.mode)],
                     format_exact(model.batch_size), model.policy);
}

Lines mapping(const Result& result) {
  const Result::Mapping& mapping = *result.mapping;
  const Sharing& sharing = mapping.sharing;
  const bool is_tiled = mapping.execution == Execution::tiled;
  const std::string pes =
      is_tiled ? fmt::format("{} of {}", mapping.pes_used, counted(mapping.pes_available, "core"))
               : fmt::format("{} of {} PEs, {} {} x {}", format_exact(mapping.pes_used),
                             format_exact(mapping.pes_available),
                             sharing.panels > 1 ? "in " + counted(sharing.panels, "panel") + " of"
                                                : "within",
                             mapping.grid.width, mapping.grid.height);
  if (!result.model) return {pes};

  Lines parts;
  if (sharing.systems > 1) parts.push_back(counted(sharing.systems, is_tiled ? "chip" : "system"));
  if (!result.stages.empty()) parts.push_back(counted(std::ssize(result.stages), "stage"));
  parts.push_back(fmt::format("{} micro-batch{} of {}", format_exact(sharing.micro_batches),
                              sharing.micro_batches == 1 ? "" : "es",
                              format_exact(sharing.samples)));
  if (mapping.recomputes) parts.emplace_back("recomputes activations");
  if (sharing.sharding != Sharding::none)
    parts.push_back(fmt::format("shards the {}", name_of(sharing.sharding)));
  if (mapping.spills) parts.emplace_back("spills to the weight store");
  if (mapping.reloaded) parts.emplace_back("reloaded");
  Lines lines{fmt::format("{} on {}", name_of(mapping.execution), pes),
              fmt::format("{}", fmt::join(parts, "; "))};
  if (!mapping.reason.empty()) lines.push_back(mapping.reason);
  return lines;
}

std::string arithmetic(const Result::Performance& figures, std::string_view pes) {
  return fmt::format("{}; utilization {} of the {} used, {} of the chip",
                     format_rate(figures.flops_per_second, "FLOP"), percent(figures.utilization),
                     pes, percent(figures.chip_utilization));
}

Lines throughput(const Result& result, std::string_view pes) {
  const Result::Performance& figures = *result.performance;
  const auto tokens = result.tokens_per_second();
  return {fmt::format("{}; {} a step; {} in {}", format_rate(figures.samples_per_second, "samples"),
                      counted(figures.step.cycles, "cycle"), counted(figures.steps, "step"),
                      format_seconds(figures.seconds)),
          (tokens ? format_rate(*tokens, "tokens") + "; " : "") + arithmetic(figures, pes)};
}

Lines sparsity(const Result& result) {
  Lines lines{
      fmt::format("{:.4g}% of the kernels' weights are zero", 100 * result.model->weight_sparsity)};
  if (result.mapping && result.mapping->execution == Execution::pipeline) {
    lines.emplace_back("in a pipeline that changes values only; weight streaming skips the zeros");
  } else if (result.mapping && result.mapping->execution == Execution::tiled) {
    lines.emplace_back("on this chip that changes values only");
  } else if (const auto& figures = result.performance; figures && figures->flops_per_second > 0) {
    lines.push_back(
        fmt::format("{} of the multiply-adds are skipped; with them the rate would be {}",
                    percent(1 - figures->flops_per_second / figures->dense_flops_per_second),
                    format_rate(figures->dense_flops_per_second, "FLOP")));
  }
  return lines;
}

std::string time_and_hops(int64_t cycles, double seconds, int64_t hops) {
  return fmt::format("{}, {}; {}", counted(cycles, "cycle"), format_seconds(seconds),
                     counted(hops, "hop"));
}

Lines kernel_time(const Result::Performance& figures, std::string_view pes) {
  Lines lines{time_and_hops(figures.step.cycles, figures.seconds, figures.step.flit_hops)};
  if (figures.flops_per_second > 0) lines.push_back(arithmetic(figures, pes));
  return lines;
}

std::string delivery(const Result& result) {
  const auto& [figures, seconds] = *result.delivery;
  std::string text = entry("time", {time_and_hops(figures.cycles, seconds, figures.flit_hops)});
  text +=
      entry("throughput", {fmt::format("{:.3g} flits a node and cycle accepted, of {:.3g} offered",
                                       figures.accepted_rate, result.traffic->rate)});
  if (const auto& latency = figures.mean_packet_latency) {
    text += entry("latency", {fmt::format("{:.1f} cycles for the mean packet", *latency)});
  }
  return text;
}

std::string_view in_words(Bottleneck bottleneck) {
  switch (bottleneck) {
    case Bottleneck::arithmetic: return "arithmetic";
    case Bottleneck::setup: return "setting up instructions";
    case Bottleneck::fabric: return "the fabric's links";
    case Bottleneck::io: return "the host's ports";
    case Bottleneck::weight_store: return "the weight store";
    case Bottleneck::hbm: return "the HBM";
    case Bottleneck::cluster: return "the links between chips";
    case Bottleneck::waiting: break;
  }
  return "waiting for data";
}

Lines bottleneck(const Result& result) {
  const StepTiming& step = result.performance->step;
  const std::string what =
      fmt::format("{}, for {}", in_words(step.bottleneck), percent(step.bottleneck_share));
  if (!result.model) return {what + " of the time"};
  Lines shares;
  for (int cause = 0; cause < kBottlenecks; ++cause) {
    const double share = step.bound.cycles[cause] / double(step.cycles);
    if (share < kLeastShareShown) continue;
    shares.push_back(fmt::format("{} {}", name_of(Bottleneck(cause)), percent(share)));
  }
  return {what + " of a step; the busiest layer is " + result.layers[step.busiest_layer].name,
          fmt::format("{}", fmt::join(shares, ", "))};
}

Lines slowest_stage(const Result::Performance& figures) {
  const StepTiming& step = figures.step;
  const double arithmetic = step.most_arithmetic_of_a_zone();
  Lines lines{fmt::format("the slowest takes {} cycles a step, and none computes for more than {}",
                          format_count(step.zones[step.busiest_zone].bound.total()),
                          format_count(arithmetic))};
  if (arithmetic < figures.lane_bound_cycles * kFarFromLaneBound) {
    lines.push_back(fmt::format(
        "that is {:.3g} times the {} of an even spread over all the wafer's lanes",
        arithmetic / figures.lane_bound_cycles, format_count(figures.lane_bound_cycles)));
  }
  return lines;
}

Lines standing(const Standing& standing) {
  Lines lines{"yes, it is inside the range that was measured on silicon"};
  if (const auto reasons = std::ssize(standing.outside_because); reasons > 0) {
    lines = {"no: " + standing.outside_because.front()};
    if (reasons > 1) lines.back() += "; and " + counted(reasons - 1, "more difference");
  }
  if (standing.error) lines.push_back(error_in_words(standing));
  return lines;
}

Lines memory(const Result& result) {
  const MemoryUse& use = result.memory->use;
  Lines lines{fmt::format("{} of {} on the fullest PE{}; {} in all",
                          format_bytes(use.peak_bytes_per_pe),
                          format_bytes(result.memory->capacity_bytes_per_pe),
                          result.model ? " (" + result.layers[use.peak_layer].name + ')' : "",
                          format_bytes(use.total_bytes))};
  if (const int64_t hbm = result.memory->hbm_capacity_bytes) {
    lines = {
        fmt::format("{} of {} of a core's buffer", format_bytes(use.peak_bytes_per_pe),
                    format_bytes(result.memory->capacity_bytes_per_pe)),
        fmt::format("{} of {} of a chip's HBM", format_bytes(use.total_bytes), format_bytes(hbm))};
  }
  Lines kinds;
  for (int kind = 0; kind < kMemoryKinds; ++kind) {
    const double share = double(use.by_kind[kind]) / double(use.total_bytes);
    if (share < kLeastShareShown) continue;
    kinds.push_back(fmt::format("{} {:.0f}%", kMemoryKindNames[kind], 100 * share));
  }
  lines.push_back(fmt::format("{}", fmt::join(kinds, ", ")));
  if (use.store_bytes > 0) lines.push_back(format_bytes(use.store_bytes) + " in the weight store");
  return lines;
}

Lines quality(const Result::Numerics& numerics) {
  Lines lines;
  const auto add = [&](std::optional<double> loss, std::optional<double> accuracy,
                       std::string_view where) {
    if (!loss) return;
    lines.push_back(fmt::format("loss {:.4g}{}{}", *loss,
                                accuracy ? fmt::format(", accuracy {:.1f}%", 100 * *accuracy) : "",
                                where));
  };
  add(numerics.final_loss, numerics.accuracy, "");
  add(numerics.eval_loss, numerics.eval_accuracy, " on eval_data");
  return lines;
}

Lines numerics(const Result& result) {
  const Result::Numerics& numerics = *result.numerics;
  const NumericCounts& counts = numerics.counts;
  Lines lines{fmt::format("{}: {}, {}, {}", result.model->policy,
                          counted(counts.overflows, "overflow"),
                          counted(counts.underflows, "underflow"), counted(counts.nans, "NaN"))};
  if (numerics.loss_scale) {
    lines.push_back(fmt::format("loss scale {}; {}", *numerics.loss_scale,
                                counted(*numerics.skipped_steps, "skipped step")));
  }
  return lines;
}

Lines engines(const EngineReport& report) {
  Lines lines{fmt::format("time from the {} engine", report.time)};
  if (report.stream_error) {
    lines.back() += fmt::format("; stream differs by {:+.1f}%", 100 * *report.stream_error);
  }
  if (report.values.empty()) return lines;
  lines.push_back(fmt::format("numbers from the {} engine", report.values));
  if (report.matches_arithmetic) lines.back() += ", checked against plain arithmetic";
  if (report.steps_checked > 0) {
    lines.back() += fmt::format("; cycle and values gave the same bits in {}",
                                counted(report.steps_checked, "step"));
  }
  return lines;
}

Lines files(const Result& result) {
  const Result::Files& files = result.files;
  Lines lines;
  if (files.result) {
    lines.push_back(*files.result);
    for (const auto& file : {files.report, files.results, files.checkpoint}) {
      if (file) lines.back() += ", " + file->filename().string();
    }
  } else if (files.program) {
    lines.push_back(*files.program);
  }
  if (files.vcd) lines.push_back(*files.vcd);
  if (files.trace) lines.push_back(files.trace->string() + ", for Perfetto");
  if (files.earlier_run) lines.push_back("the run before is now in " + files.earlier_run->string());
  return lines;
}

std::string provenance(const Result& result) {
  const auto& from = result.provenance;
  return from ? entry("imported", {from->kind}) + entry("assumed", from->assumptions) : "";
}

std::string figures(const Result& result) {
  std::string text;
  if (const auto& model = result.model) {
    text += entry("model", {fmt::format("{}; {} FLOP a sample, forward",
                                        counted(model->parameters, "parameter"),
                                        format_count(model->flops_per_sample))});
    if (const auto capacity = model->expert_capacity) {
      text += entry("experts", {"each takes " + counted(*capacity, "token") + " of a sample"});
    }
    if (model->weight_sparsity > 0) text += entry("sparsity", sparsity(result));
  }
  if (result.mapping) text += entry("mapping", mapping(result));
  if (result.delivery) text += delivery(result);
  if (result.performance) {
    const std::string_view pes = result.mapping->execution == Execution::tiled ? "cores" : "PEs";
    text += result.model ? entry("throughput", throughput(result, pes))
                         : entry("time", kernel_time(*result.performance, pes));
    text += entry("bottleneck", bottleneck(result));
    if (result.stages.size() > 1) text += entry("stages", slowest_stage(*result.performance));
  }
  if (result.memory) text += entry("memory", memory(result));
  if (result.energy) text += entry("energy", energy_lines(result));
  if (result.numerics) {
    text += entry("quality", quality(*result.numerics));
    text += entry("numerics", numerics(result));
  }
  if (result.performance) text += entry("engines", engines(result.performance->engines));
  if (result.standing) text += entry("validated", standing(*result.standing));
  return text + entry("files", files(result));
}

/// In place of the figures of speed and memory.
std::string diagnosis(const Result& result) {
  const Diagnosis& found = *result.diagnosis;
  const std::string examined =
      fmt::format("{} of {} beside a float32 shadow{}", found.steps_examined.size(),
                  counted(result.performance->steps, "step"),
                  found.first_fault() != nullptr ? "" : "; no fault did harm");
  Lines failed;
  for (const Cure& cure : found.cures) {
    if (cure.worked) continue;
    if (failed.size() == kMostFailedCuresShown) {
      failed.emplace_back("and more, which --json lists");
      break;
    }
    Lines changes;
    for (const auto& [key, value] : cure.changes) changes.push_back(key + ": " + value);
    failed.push_back(fmt::format("{} ({})", fmt::join(changes, ", "), cure.outcome));
  }
  return entry("quality", quality(*result.numerics)) + entry("numerics", numerics(result)) +
         entry("examined", {examined}) + entry("in vain", failed) + entry("files", files(result));
}

std::string verdict(const Result& result) {
  const bool is_unstored = result.status == Status::bad_input && lacks_files(result);
  std::string text = is_unstored ? "not all stored" : text_of(result.status);
  if (result.numerics && result.numerics->resumed_from_step) {
    text += ", resumed from step " + format_exact(*result.numerics->resumed_from_step);
  }
  if (result.status == Status::interrupted && result.files.checkpoint) {
    text += "; go on with --resume";
  }
  return fmt::format("{} ({} and {} on this computer)\n", text, format_seconds(result.host.seconds),
                     format_bytes(result.host.peak_rss_bytes));
}

}  // namespace

std::string summary_of(const Result& result) {
  Lines blocks;
  if (const auto& subject = result.subject) {
    blocks.push_back(fmt::format("{} on {}: {}\n", subject->workload, subject->arch, task(result)));
  }
  std::string text = provenance(result) + (result.diagnosis ? diagnosis(result) : figures(result));
  if (!text.empty()) blocks.push_back(std::move(text));
  if (result.diagnosis) {
    std::ranges::move(diagnosis_tables(result), std::back_inserter(blocks));
  } else if (result.model && result.performance) {
    blocks.push_back(layer_table(result));
    if (result.stages.size() > 1) blocks.push_back(stage_table(result));
  }
  for (const Finding& finding : result.findings) blocks.push_back(text_of(finding));
  blocks.push_back(verdict(result));
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

std::string error_in_words(const Standing& standing) {
  const auto& [runs, mean, worst] = standing.error.value();
  const std::string inside =
      runs == 1 ? fmt::format("the range's one measured run is {}", percent(worst))
                : fmt::format("the range's {} measured runs is {} on average, {} at worst", runs,
                              percent(mean), percent(worst));
  return (standing.is_inside() ? "the error on " : "its error is unknown; that on ") + inside;
}

std::string text_of(Status status) {
  std::string text(kStatusNames[size_t(status)]);
  std::ranges::replace(text, '_', ' ');
  return text;
}

std::string text_of(const Finding& finding) {
  return fmt::format("{} [{}]: {}\n  fix: {}\n", name_of(finding.severity), finding.rule,
                     as_utf8(finding.message), as_utf8(finding.fix));
}

}  // namespace wafersim
