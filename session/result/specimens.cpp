#include "session/result/specimens.h"

#include "session/energy/model.h"

namespace wafersim {
namespace {

/// What another number is divided by must not be 0.
Result specimen_of_program() {
  Result result;
  result.model = {
      .batch_size = 1, .expert_capacity = 1, .weight_sparsity = 1, .tokens_per_sample = 1};
  result.kernel = Kernel();
  result.mapping = Result::Mapping();
  result.memory = {.use = {.by_layer = {0}, .layers = {{}}}, .hbm_capacity_bytes = 1};
  result.performance = {.step = {.layers = {{}}, .zones = {{}}}};
  result.standing = {.error = ValidatedError()};
  result.numerics = {.final_loss = 0,
                     .accuracy = 0,
                     .eval_loss = 0,
                     .eval_accuracy = 0,
                     .skipped_steps = 0,
                     .loss_scale = 0};
  result.layers.resize(1);
  result.stages.resize(1);
  result.area = ChipArea();
  result.energy = {.seconds = 1, .joules = 1, .joules_by_layer = {1}};
  for (const std::string_view name : kEventNames) result.energy->events.push_back({name});
  for (const Energy::Part& cause : idle_second(Chip())) result.energy->idle.push_back({cause.name});
  return result;
}

}  // namespace

std::vector<Result> specimen_results() {
  Result of_traffic;
  of_traffic.delivery = {.figures = {.mean_packet_latency = 0}};
  return {specimen_of_program(), of_traffic};
}

}  // namespace wafersim
