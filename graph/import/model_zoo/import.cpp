#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/text_file.h"
#include "base/yaml_tree.h"
#include "graph/import/config_keys.h"
#include "graph/import/model_zoo/optimizer.h"
#include "graph/import/model_zoo/params.h"
#include "graph/import/model_zoo/settings.h"
#include "graph/import/translation.h"
#include "graph/import/tree_setting.h"

// Up to release 2.2 a file has `model`, `train_input`, `optimizer` and `runconfig`. From 2.3 on it
// has a `trainer`.

namespace wafersim {
namespace {

constexpr char kFix[] =
    "remove these keys to simulate the model without them; docs/importing.md lists the rest";

/// What an implementation does where a file says nothing of its precision.
enum class PrecisionHabit : uint8_t { none, bfloat16_in_pytorch, mixed_in_tensorflow };

/// One of the zoo's implementations. Older files name no model, so its keys must tell.
struct ZooModel {
  const char* title;
  Tree (*read)(ZooParams& params);
  Names names;
  Names telltale_keys;
  PrecisionHabit habit = PrecisionHabit::none;
};

const std::vector<ZooModel>& zoo_models() {
  static const std::vector<ZooModel> models{
      {"fc_mnist",
       read_zoo_mnist,
       "fc_mnist",
       {"hidden_sizes", "depth"},
       PrecisionHabit::mixed_in_tensorflow},
      {"U-Net", read_zoo_unet, "unet", "encoder_filters"},
      {"T5", read_zoo_t5, {"t5", "transformer"}, "encoder_num_hidden_layers"},
      {"ViT", read_zoo_vit, {"vision_transformer", "vit_classification"}, "patch_size"},
      {"BERT",
       read_zoo_bert,
       {"bert", "bert/classifier", "bert/token_classifier"},
       {"encoder_nonlinearity", "disable_nsp", "mlm_loss_weight"}},
      {"GPT-J",
       read_zoo_gptj,
       {"gptj", "gpt-neox", "falcon"},
       {"residual_dropout_rate", "use_untied_layer_norm"},
       PrecisionHabit::bfloat16_in_pytorch},
      {"GPT",
       read_zoo_gpt2,
       {"gpt2", "gpt3", "llama", "mistral", "mixtral", "gemma2", "starcoder", "santacoder", "bloom",
        "mpt", "btlm", "jais"},
       "num_hidden_layers",
       PrecisionHabit::bfloat16_in_pytorch},
  };
  return models;
}

/// Null if the file is of none, which is then refused.
const ZooModel* find_model(ZooParams& params) {
  std::string name = params.model.word({"name", "model_name"}, "");
  const bool named = !name.empty();
  if (!named && params.tensorflow && params.model.has("rotary_dim")) name = "gptj";
  const auto found = std::ranges::find_if(zoo_models(), [&](const ZooModel& model) {
    return name.empty() ? params.model.has(model.telltale_keys) : model.names.contains(name);
  });
  if (found != zoo_models().end()) {
    if (!named)
      params.report().assume(fmt::format("the zoo's {}, by the file's keys", found->title));
    return &*found;
  }
  if (named) {
    params.model.refuse({"name", "model_name"});
  } else if (const auto other = params.model.find("pretrain_params_path")) {
    other->refuse(
        "the model's sizes are in another file, and a foreign file may not open others",
        fmt::format("replace this key by the keys under `model` in {}", in_quotes(other->text())));
  } else {
    params.report().unsupported.add("a model of no known kind", "model");
  }
  return nullptr;
}

/// The zoo reads its files with PyYAML, which allows a key twice.
Setting load_params(const std::filesystem::path& file, ConfigReport& report) {
  constexpr size_t kMostNamed = 5;
  std::vector<YamlNode::Child> replaced;
  Setting params(
      parse_yaml(read_text_file(file, kMostYamlBytes), file, file.parent_path(), &replaced));
  std::vector<std::string> places;
  for (const YamlNode::Child& key : replaced | std::views::take(kMostNamed)) {
    places.push_back(fmt::format("{} on line {}", in_quotes(key.name), key.origin.line));
  }
  if (replaced.size() > kMostNamed) places.emplace_back("others");
  if (!places.empty()) {
    report.assume(fmt::format("the last value of each repeated key, in place of {}",
                              fmt::join(places, ", ")));
  }
  return params;
}

class ZooImport {
 public:
  ZooImport(std::filesystem::path file, const ImportOptions& options)
      : file_(std::move(file)), options_(options), top_(load_params(file_, report_), report_) {}

  Translation translate() && {
    const auto trainer = top_.find("trainer");
    trainer ? read_trainer(*trainer) : read_sections();
    top_.harmless("description");
    top_.ignore_rest();
    report_.unsupported.refuse_any(file_, kFix);
    return {.kind = fmt::format("Cerebras Model Zoo parameters of {}", model_->title),
            .workload = std::move(workload_),
            .assumptions = report_.stated()};
  }

 private:
  void read_model(ZooParams& params) {
    model_ = find_model(params);
    if (model_ == nullptr) {
      report_.unsupported.refuse_any(file_, "docs/importing.md lists the models that can be");
      return;
    }
    workload_ = model_->read(params);
    read_zoo_data(params.input, workload_);
  }

  /// The keys of a model that are not of its arithmetic.
  static void finish_model(ConfigKeys& model) {
    model.harmless({"*_seed", "*eval_metrics", "eval_*", "tf_summary", "log_*", "boundary_casting",
                    "to_float16", "allow_multireplica", "mixed_precision", "fp16_type"});
    model.leave_out("precision_opt_level");
    model.refuse_rest();
  }

  void set_policy(const std::string& half) {
    workload_["precision"]["policy"] = half.empty() ? "float32" : "mixed_" + half;
  }

  static std::string read_half(ConfigKeys& keys, std::string_view usual) {
    return keys.one_of("fp16_type", {usual, "float16", "bfloat16", "cbfloat16"});
  }

  void read_sections() {
    ConfigKeys run = top_.section("runconfig");
    ConfigKeys optimizer = top_.section("optimizer");
    ZooParams params{{top_.require("model"), report_},
                     top_.section({"train_input", "eval_input"}),
                     false,
                     options_.sequence_length};
    params.tensorflow = params.model.has("tf_summary") ||
                        run.has({"save_summary_steps", "keep_checkpoint_max", "tf_random_seed"});
    read_model(params);

    const auto type = optimizer.find("optimizer_type");
    if (!type) report_.assume("the optimizer adam");
    workload_["optimizer"] =
        read_zoo_optimizer(type.value_or(setting_of("adam", file_)), optimizer, params.tensorflow);
    const bool restart = !optimizer.flag("disable_lr_steps_reset", false);
    read_rate(optimizer.find({"learning_rate", "lr"}), restart);
    read_zoo_gradients(optimizer, params.tensorflow, workload_);
    optimizer.harmless({"log_*", "ws_summary", "beta?", "epsilon", "momentum"});
    optimizer.refuse_rest();

    read_sections_policy(params);
    finish_model(params.model);
    if (const auto sparsity = top_.find("sparsity"))
      read_zoo_sparsity(*sparsity, report_, workload_);
    read_zoo_run(run, workload_);
  }

  void read_sections_policy(ZooParams& params) {
    ConfigKeys& model = params.model;
    ConfigKeys system = top_.section("csconfig");
    const bool scales = workload_.value("precision", Tree::object()).contains("loss_scale");
    const bool own_format = system.flag("use_cbfloat16", false);
    const bool is_open = !own_format && !model.has({"fp16_type", "use_bfloat16"});
    // The default went back and forth between releases, but float16 comes with a loss scale.
    const bool brain =
        model.flag("use_bfloat16", !scales && !params.tensorflow &&
                                       model_->habit == PrecisionHabit::bfloat16_in_pytorch);
    const std::string half = read_half(model, own_format ? "cbfloat16"
                                              : brain    ? "bfloat16"
                                                         : "float16");
    const bool mixed =
        model.flag("mixed_precision",
                   params.tensorflow && model_->habit == PrecisionHabit::mixed_in_tensorflow);
    set_policy(mixed ? half : "");
    if (mixed && is_open) report_.assume("that the file's mixed precision is of " + half);
    system.ignore_rest();
  }

  void read_rate(const std::optional<Setting>& rate, bool restart) {
    if (!rate) return report_.assume("the optimizer's usual learning rate");
    workload_["optimizer"]["learning_rate"] = read_zoo_rate(*rate, restart, report_);
  }

  void read_trainer(const Setting& setting) {
    if (setting.is_list()) {
      setting.refuse("the file has several trainers, one after the other", "keep one, as a map");
    }
    ConfigKeys trainer(setting, report_);
    ConfigKeys init(trainer.require("init"), report_);
    ConfigKeys fit = trainer.section("fit");
    ConfigKeys validate = trainer.section("validate");
    ZooParams params{{init.require("model"), report_},
                     fit.has("train_dataloader") ? fit.section("train_dataloader")
                                                 : validate.section("val_dataloader"),
                     false,
                     options_.sequence_length};
    read_model(params);
    read_trainer_optimizer(init);
    read_trainer_precision(init.section("precision"), params.model);
    finish_model(params.model);
    if (const auto sparsity = init.find("sparsity"))
      read_zoo_sparsity(*sparsity, report_, workload_);

    // The releases with a trainer have no pipelined execution.
    workload_["run"]["execution"] = "weight_streaming";
    if (!fit.has("train_dataloader") && validate.has("val_dataloader"))
      workload_["run"]["mode"] = "eval";
    ConfigKeys backend = init.section("backend");
    ConfigKeys cluster = backend.section("cluster_config");
    for (const char* name : {"loop", "checkpoint", "logging"}) {
      ConfigKeys keys = init.section(name);
      read_zoo_run(keys, workload_);
    }
    pass_over_callbacks(init.find("callbacks"));
    init.harmless({"device", "loggers"});
    for (ConfigKeys* keys : {&cluster, &backend, &init}) read_zoo_run(*keys, workload_);
    trainer.harmless("validate_all");
    trainer.ignore_rest();
  }

  void read_trainer_optimizer(ConfigKeys& init) {
    const auto given = init.find("optimizer");
    const auto schedulers = init.find("schedulers");
    if (!given) return;
    const auto entries = given->entries();
    if (entries.size() != 1)
      given->refuse("expected one optimizer", "write it as AdamW: {eps: 1e-8}");
    ConfigKeys arguments(entries.front().second, report_);
    workload_["optimizer"] = read_zoo_optimizer(setting_of(entries.front().first, file_), arguments,
                                                /*tensorflow=*/false);
    const auto own_rate = arguments.find({"learning_rate", "lr"});
    arguments.refuse_rest();
    const size_t count = !schedulers ? 0 : schedulers->is_list() ? schedulers->items().size() : 1;
    if (count > 1) return report_.unsupported.add("schedulers side by side", schedulers->key());
    read_rate(count == 1 ? schedulers : own_rate, /*restart=*/true);
  }

  void read_trainer_precision(ConfigKeys precision, ConfigKeys& model) {
    const bool mixed = precision.flag(
        "enabled", !precision.setting().is_null() || model.flag("mixed_precision", false));
    const std::string half = read_half(precision, read_half(model, "bfloat16"));
    set_policy(mixed ? half : "");
    read_zoo_gradients(precision, /*tensorflow=*/false, workload_);
    precision.leave_out("precision_opt_level");
    precision.refuse_rest();
  }

  /// Most only watch the run, but some change which weights there are, or which are trained.
  void pass_over_callbacks(const std::optional<Setting>& callbacks) {
    if (!callbacks) return;
    for (const Setting& callback : callbacks->items()) {
      ConfigKeys keys(callback, report_);
      keys.refuse({"Lora", "LoRA"});
      keys.refuse("SelectiveGrad");
      for (const auto& [name, arguments] : callback.entries()) {
        if (name == "ScopedTrainFlags") report_.assume("micro-batches as the mapper chooses them");
      }
      keys.harmless({"*Flags", "*Checkpoint*"});
      keys.ignore_rest();
    }
  }

  std::filesystem::path file_;
  ImportOptions options_;
  ConfigReport report_;
  ConfigKeys top_;
  const ZooModel* model_ = nullptr;
  Tree workload_;
};

}  // namespace

Translation import_model_zoo(const std::filesystem::path& file, const ImportOptions& options) {
  return ZooImport(file, options).translate();
}

}  // namespace wafersim
