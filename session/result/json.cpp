#include "session/result/json.h"

#include <algorithm>
#include <cmath>

#include "session/diagnosis/json.h"
#include "session/energy/json.h"
#include "session/result/result.h"

namespace wafersim {
namespace {

template <typename T>
void put(Json& json, const char* key, const std::optional<T>& value) {
  if (value) json[key] = *value;
}

void put(Json& json, const NumericCounts& counts) {
  json["overflows"] = counts.overflows;
  json["underflows"] = counts.underflows;
  json["nans"] = counts.nans;
}

void put(Json& json, const LayerCounts& counts) {
  put(json, total_of(counts));
  for (const Quantity quantity : kQuantities) put(json[name_of(quantity)], counts[quantity]);
}

/// A step's count over a whole run: exact, unless no integer can hold it.
Json total(int64_t per_step, int64_t steps, int64_t once = 0) {
  const double estimate = double(per_step) * double(steps) + double(once);
  if (steps == 0) return 0;
  return estimate < 0x1p62 ? Json(per_step * steps + once) : Json(estimate);
}

Json rectangle(const Rect& area) {
  return {{"x", area.x}, {"y", area.y}, {"width", area.width}, {"height", area.height}};
}

Json by_kind(const BytesByKind& bytes) {
  Json json;
  for (int kind = 0; kind < kMemoryKinds; ++kind) json[kMemoryKindNames[kind]] = bytes[kind];
  return json;
}

Json by_cause(const BoundCycles& bound) {
  Json json;
  for (int cause = 0; cause < kBottlenecks; ++cause) {
    json[name_of(Bottleneck(cause))] = bound.cycles[cause];
  }
  return json;
}

void put(Json& json, const Workshare& work) {
  json["cycles_per_step"] = work.bound.total();
  json["arithmetic_cycles"] = work.arithmetic;
  if (work.bound.total() > 0) json["bottleneck"] = name_of(work.bound.largest());
  json["cycles_bound_by"] = by_cause(work.bound);
}

Json findings(const Result& result) {
  Json list = Json::array();
  for (const Finding& finding : result.findings) {
    Json json{{"rule", finding.rule},
              {"severity", name_of(finding.severity)},
              {"message", finding.message},
              {"fix", finding.fix}};
    put(json, "layer", finding.layer);
    put(json, "step", finding.step);
    if (const auto& origin = finding.origin) {
      json.update({{"file", origin->source}, {"line", origin->line}});
    }
    if (finding.rule == kDoesNotFitRule && result.shortage->needed_bytes > 0) {
      json["needed_bytes"] = result.shortage->needed_bytes;
      json["available_bytes"] = result.shortage->available_bytes;
    }
    if (finding.rule == kDoesNotFitRule && result.shortage->needed_hbm_bytes > 0) {
      json["needed_hbm_bytes"] = result.shortage->needed_hbm_bytes;
    }
    list.push_back(std::move(json));
  }
  return list;
}

Json kernel(const Result& result) {
  const Kernel& kernel = *result.kernel;
  Json json{{"type", kKernelTypeNames[size_t(kernel.type)]}, {"flops", kernel.flops()}};
  if (kernel.algorithm) json["algorithm"] = kReduceAlgorithmNames[size_t(*kernel.algorithm)];
  if (result.performance) json["values_checked"] = result.performance->engines.matches_arithmetic;
  return json;
}

Json mapping(const Result& result) {
  const Result::Mapping& mapping = *result.mapping;
  Json json{{"pes_used", mapping.pes_used},
            {"pes_available", mapping.pes_available},
            {"grid", {mapping.grid.width, mapping.grid.height}}};
  if (result.model) {
    json["execution"] = name_of(mapping.execution);
    json["reason"] = mapping.reason;
    json["systems"] = mapping.sharing.systems;
    json["panels"] = mapping.sharing.panels;
    json["micro_batch"] = mapping.sharing.samples;
    json["micro_batches"] = mapping.sharing.micro_batches;
    json["stages"] = std::max<size_t>(result.stages.size(), 1);
    json["recomputes"] = mapping.recomputes;
    json["spills"] = mapping.spills;
    json["sharding"] = name_of(mapping.sharing.sharding);
    json["reloaded"] = mapping.reloaded;
  }
  return json;
}

Json engines(const EngineReport& report) {
  Json json{{"time", report.time}};
  if (!report.values.empty()) json["values"] = report.values;
  Json& checks = json["checks"] = Json::array();
  if (report.steps_checked > 0) {
    checks.push_back({{"engine", "values"}, {"against", "cycle"}, {"steps", report.steps_checked}});
  }
  if (report.matches_arithmetic) {
    checks.push_back({{"engine", "cycle"}, {"against", "arithmetic"}, {"steps", 1}});
  }
  if (report.stream_error) {
    checks.push_back({{"engine", "stream"}, {"against", "cycle"}, {"error", *report.stream_error}});
  }
  return json;
}

Json performance(const Result& result) {
  const Result::Performance& figures = *result.performance;
  const StepTiming& step = figures.step;
  Json json{{"steps", figures.steps},
            {"cycles", total(step.cycles, figures.steps, step.fill_cycles)},
            {"seconds", figures.seconds},
            {"cycles_per_step", step.cycles},
            {"fill_cycles", step.fill_cycles},
            {"flops_per_second", figures.flops_per_second},
            {"peak_flops_per_second", figures.peak_flops_per_second},
            {"utilization", figures.utilization},
            {"chip_utilization", figures.chip_utilization},
            {"bottleneck", name_of(step.bottleneck)},
            {"bottleneck_share", step.bottleneck_share},
            {"cycles_bound_by", by_cause(step.bound)},
            {"busiest_pe",
             {{"arithmetic", step.busiest_pe.arithmetic},
              {"setup", step.busiest_pe.setup},
              {"stalled", step.busiest_pe.stalled},
              {"idle", step.busiest_pe.idle}}}};
  if (result.model) {
    json["samples_per_second"] = figures.samples_per_second;
    put(json, "tokens_per_second", result.tokens_per_second());
    json["dense_flops_per_second"] = figures.dense_flops_per_second;
    json["busiest_layer"] = result.layers[step.busiest_layer].name;
    json["lane_bound_cycles"] = figures.lane_bound_cycles;
  }
  if (!result.stages.empty()) {
    json["slowest_stage"] = {{"arithmetic_cycles", step.most_arithmetic_of_a_zone()},
                             {"cycles_per_step", step.zones[step.busiest_zone].bound.total()}};
  }
  return json;
}

Json validated(const Standing& standing) {
  Json json{{"inside", standing.is_inside()}, {"outside_because", standing.outside_because}};
  if (const auto& error = standing.error) {
    json["runs"] = error->runs;
    json["mean_error"] = error->mean;
    json["worst_error"] = error->worst;
  }
  return json;
}

Json memory(const Result& result) {
  const MemoryUse& use = result.memory->use;
  Json json{{"peak_bytes_per_pe", use.peak_bytes_per_pe},
            {"capacity_bytes_per_pe", result.memory->capacity_bytes_per_pe},
            {"total_bytes", use.total_bytes},
            {"by_kind", by_kind(use.by_kind)},
            {"store_bytes", use.store_bytes}};
  if (const int64_t hbm = result.memory->hbm_capacity_bytes) json["hbm_capacity_bytes"] = hbm;
  if (result.model) json["peak_layer"] = result.layers[use.peak_layer].name;
  return json;
}

Json numerics(const Result::Numerics& numerics) {
  Json json;
  put(json, "final_loss", numerics.final_loss);
  put(json, "accuracy", numerics.accuracy);
  put(json, "eval_loss", numerics.eval_loss);
  put(json, "eval_accuracy", numerics.eval_accuracy);
  json["weights_sha256"] = numerics.weights_sha256;
  put(json, numerics.counts);
  put(json, "skipped_steps", numerics.skipped_steps);
  put(json, "loss_scale", numerics.loss_scale);
  put(json, "resumed_from_step", numerics.resumed_from_step);
  if (!numerics.classes.empty()) json["classes"] = numerics.classes;
  return json;
}

Json layers(const Result& result) {
  Json list = Json::array();
  for (size_t i = 0; i < result.layers.size(); ++i) {
    const Result::Layer& layer = result.layers[i];
    Json json{{"name", layer.name},
              {"parameters", layer.parameters},
              {"flops_per_sample", layer.flops_per_sample}};
    if (result.mapping) json["pes_used"] = layer.area.area() * result.mapping->sharing.panels;
    if (!layer.area.empty()) json["rectangle"] = rectangle(layer.area);
    if (result.memory) {
      const MemoryUse& use = result.memory->use;
      json["total_bytes"] = use.by_layer[i];
      if (result.memory->hbm_capacity_bytes > 0) {
        json["bytes_in_hbm"] = by_kind(use.layers[i].in_hbm);
      } else {
        json["bytes_on_wafer"] = by_kind(use.layers[i].on_wafer);
        json["bytes_in_store"] = by_kind(use.layers[i].in_store);
      }
    }
    if (result.performance) {
      put(json, result.performance->step.layers[i]);
      json["utilization"] = layer.utilization;
    }
    if (result.numerics) put(json, layer.counts);
    list.push_back(std::move(json));
  }
  return list;
}

Json stages(const Result& result) {
  Json list = Json::array();
  for (size_t i = 0; i < result.stages.size(); ++i) {
    const Result::Stage& stage = result.stages[i];
    Json json{{"rectangle", rectangle(stage.area)}, {"layers", Json::array()}};
    for (const int layer : stage.layers) json["layers"].push_back(result.layers[layer].name);
    if (result.performance) put(json, result.performance->step.zones[i]);
    list.push_back(std::move(json));
  }
  return list;
}

Json files(const Result::Files& files) {
  Json json;
  put(json, "program", files.program);
  put(json, "result", files.result);
  put(json, "results", files.results);
  put(json, "checkpoint", files.checkpoint);
  put(json, "earlier_run", files.earlier_run);
  put(json, "plots", files.plots);
  put(json, "report", files.report);
  put(json, "trace", files.trace);
  put(json, "vcd", files.vcd);
  return json;
}

Json json_of(const Result& result) {
  Json json{{"format_version", kResultFormatVersion}};
  if (const auto& subject = result.subject) {
    json["workload"] = subject->workload;
    json["arch"] = subject->arch;
    json["fidelity"] = kFidelityNames[size_t(subject->fidelity)];
  }
  if (const auto& model = result.model) {
    json["mode"] = kModeNames[size_t(model->mode)];
    json["precision"] = model->policy;
    json["batch_size"] = model->batch_size;
  }
  json["status"] = kStatusNames[size_t(result.status)];
  json["findings"] = findings(result);
  if (const auto& from = result.provenance) {
    json["imported"] = {{"file", from->file.string()}, {"kind", from->kind}};
    json["assumptions"] = from->assumptions;
  }
  if (const auto& model = result.model) {
    json["model"] = {{"parameters", model->parameters},
                     {"flops_per_sample", model->flops_per_sample}};
    put(json["model"], "tokens_per_sample", model->tokens_per_sample);
    if (model->expert_capacity) json["model"]["expert_capacity"] = *model->expert_capacity;
    if (model->weight_sparsity > 0) json["model"]["weight_sparsity"] = model->weight_sparsity;
  }
  if (result.kernel) json["kernel"] = kernel(result);
  if (result.mapping) json["mapping"] = mapping(result);
  if (const auto& figures = result.performance) {
    json["engines"] = engines(figures->engines);
    json["performance"] = performance(result);
    json["fabric"] = {{"flit_hops", total(figures->step.flit_hops, figures->steps)},
                      {"flit_hops_per_step", figures->step.flit_hops}};
  }
  if (result.standing) json["validated"] = validated(*result.standing);
  if (result.delivery) {
    const auto& [figures, seconds] = *result.delivery;
    json["performance"] = {{"cycles", figures.cycles}, {"seconds", seconds}};
    json["fabric"] = {{"flit_hops", figures.flit_hops},
                      {"mean_packet_latency", number_or_null(figures.mean_packet_latency)},
                      {"accepted_rate", figures.accepted_rate}};
  }
  if (result.memory) json["memory"] = memory(result);
  if (result.numerics) json["numerics"] = numerics(*result.numerics);
  if (!result.layers.empty()) json["layers"] = layers(result);
  add_energy_and_area(result, json);
  if (result.diagnosis) add_diagnosis(result, json);
  if (!result.stages.empty()) json["stages"] = stages(result);
  if (const Json stored = files(result.files); !stored.empty()) json["files"] = stored;
  json["host"] = {{"seconds", result.host.seconds}, {"peak_rss_bytes", result.host.peak_rss_bytes}};
  return json;
}

}  // namespace

std::string to_json(const Result& result) { return print(json_of(result)) + '\n'; }

ResultNumbers numbers_of(const Result& result) {
  const Json leaves = json_of(result).flatten();
  ResultNumbers numbers;
  for (const auto& [pointer, value] : leaves.items()) {
    if (!value.is_number() || !std::isfinite(value.get<double>())) continue;
    std::string key = pointer.substr(1);
    std::ranges::replace(key, '/', '.');
    numbers.emplace(std::move(key), value.get<double>());
  }
  return numbers;
}

std::string as_utf8(std::string_view text) { return Json::parse(print(text)); }

}  // namespace wafersim
