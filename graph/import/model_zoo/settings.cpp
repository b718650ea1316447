#include "graph/import/model_zoo/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/limits.h"

namespace wafersim {
namespace {

constexpr int64_t kMostCount = std::numeric_limits<int64_t>::max();
constexpr int64_t kLongestRun = 1'000'000'000;

/// 0 if the key is absent, as for the zoo's counts that are switched off.
int64_t count_at(ConfigKeys& keys, const Names& key) {
  const auto given = keys.find(key);
  return given ? given->integer(0, kMostCount) : 0;
}

void state_accumulation(ConfigKeys& keys) {
  if (const int64_t parts = keys.size("grad_accum_steps", 1); parts > 1) {
    keys.report().assume(fmt::format("an update after each batch, not after every {}", parts));
  }
}

Tree read_dynamic_scale(ConfigKeys& keys, bool tensorflow) {
  constexpr std::pair<const char*, const char*> kSame[] = {
      {"initial_loss_scale", "initial"},
      {"min_loss_scale", "minimum"},
      {"max_loss_scale", "maximum"},
      {"steps_per_increase", "steps_per_increase"},
      {"overflow_tolerance", "overflow_tolerance"}};
  Tree rule = Tree::object();
  if (!tensorflow) rule["overflow_tolerance"] = 0;
  for (const auto& [theirs, ours] : kSame) {
    if (keys.has(theirs)) rule[ours] = keys.number(theirs, 0);
  }
  return rule;
}

}  // namespace

void read_zoo_data(ConfigKeys& input, Tree& workload) {
  Tree& data = workload["data"];
  const Names batch{"batch_size", "train_batch_size"};
  if (input.has(batch)) data["batch_size"] = input.size(batch);
  int64_t buffer = input.size({"shuffle_buffer", "shuffle_buffer_size"}, 0);
  if (input.flag("shuffle", false)) {
    if (buffer == 0) {
      constexpr int64_t kBatchesInBuffer = 10;  // As in the zoo's loaders.
      buffer = kBatchesInBuffer * input.size(batch, 1);
      input.report().assume(fmt::format("a shuffle buffer of {} samples", buffer));
    }
    data["shuffle"] = buffer;
  }
  set_unless(data, "repeat", input.flag("repeat", true), true);
  set_unless(data, "drop_remainder", input.flag({"drop_last", "drop_last_batch"}, true), true);
  if (data.is_null()) workload.erase("data");
  // Where the samples are, and how the host fetches them.
  input.harmless({"*_dir", "*_file", "*_path", "data_processor", "dataset", "description", "*seed",
                  "*workers", "prefetch_factor", "*_parallel_*", "use_worker_cache", "eval_*",
                  "vocab_size"});
  input.ignore_rest();
}

void read_zoo_gradients(ConfigKeys& keys, bool tensorflow, Tree& workload) {
  if (const auto factor = keys.find("loss_scaling_factor"); factor && factor->is_number()) {
    if (factor->number() != 1) workload["precision"]["loss_scale"] = factor->number();
  } else if (factor) {
    keys.one_of("loss_scaling_factor", {"dynamic", "tf_dynamic"});
    workload["precision"]["loss_scale"] = "dynamic";
    set_unless(workload["precision"], "loss_scaling", read_dynamic_scale(keys, tensorflow),
               Tree::object());
  }
  state_accumulation(keys);
  keys.harmless({"*_loss_scale", "steps_per_increase", "overflow_tolerance"});
  for (const auto& [theirs, ours] : {std::pair("max_gradient_norm", "global_clipnorm"),
                                     std::pair("max_gradient_value", "clipvalue")}) {
    if (const double limit = keys.number(theirs, 0); limit > 0) workload["optimizer"][ours] = limit;
  }
}

void read_zoo_sparsity(const Setting& sparsity, ConfigReport& report, Tree& workload) {
  const std::vector<Setting> groups = sparsity.is_list() ? sparsity.items() : std::vector{sparsity};
  if (groups.size() != 1)
    return report.unsupported.add("several groups of sparsity", sparsity.key());
  std::optional<Setting> share = groups.front();
  if (share->is_map()) {
    ConfigKeys keys(*share, report);
    share = keys.require("sparsity");
    const std::string algorithm = keys.word({"algorithm", "type"}, "static");
    if (algorithm != "static")
      report.assume("a fixed mask, in place of the algorithm " + algorithm);
    keys.harmless({"init_method", "seed", "update", "schedule", "drop_fraction", "param_*"});
    keys.refuse_rest();
  }
  if (!share->is_number()) return report.unsupported.add("a schedule of sparsity", share->key());
  workload["model"]["weight_sparsity"] = share->number(0, 1);
  report.assume("a seeded mask on every kernel, whichever weights the file chooses");
}

void read_zoo_run(ConfigKeys& keys, Tree& workload) {
  const auto put = [&](const char* key, int64_t count, int64_t usual = 0) {
    if (count > usual) workload["run"][key] = count;
  };
  const int64_t epochs = keys.size("num_epochs", 0) * keys.size("steps_per_epoch", 0);
  const int64_t steps = count_at(keys, {"max_steps", "num_steps"});
  const int64_t wanted = steps > 0 ? steps : epochs;
  if (wanted > kLongestRun) keys.report().assume(fmt::format("at most {} steps", kLongestRun));
  put("steps", std::min(wanted, kLongestRun));
  put("seed", count_at(keys, {"seed", "tf_random_seed"}));
  put("systems", count_at(keys, "num_csx"), 1);
  put("log_step_count_steps", count_at(keys, {"log_steps", "log_step_count_steps"}));
  put("save_checkpoints_steps",
      count_at(keys, {"checkpoint_steps", "save_checkpoints_steps", "steps"}));
  if (keys.has("execution_strategy")) {
    workload["run"]["execution"] =
        keys.one_of("execution_strategy", {"weight_streaming", "pipeline"});
  }
  if (keys.word("mode", "train").starts_with("eval")) workload["run"]["mode"] = "eval";
  state_accumulation(keys);
  // What is saved or shown, and where; and the hosts beside the wafer.
  keys.harmless({"*_dir", "*checkpoint*", "save_*", "show_*", "log_*", "eval_*", "cs_ip", "*_only",
                 "*_memory_gi", "num_*_servers", "max_*_servers", "*workers*", "transfer_processes",
                 "enable_distributed", "use_appliance_data", "backend_type"});
  keys.ignore_rest();
}

}  // namespace wafersim
