#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "graph/import/config_keys.h"
#include "graph/import/hugging_face/config_classes.h"
#include "graph/import/hugging_face/json.h"
#include "graph/import/hugging_face/stored_weights.h"
#include "graph/import/translation.h"
#include "graph/import/tree_setting.h"
#include "graph/model/model.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr char kConfig[] = "config.json";
constexpr char kUnsupportedFix[] =
    "docs/importing.md lists the models and keys that can be; export any other model to ONNX";

/// What follows the family's name in `architectures`, and the families that have it.
struct HeadName {
  std::string_view ending;
  const char* head;
  Names families;
};

const std::vector<HeadName>& head_names() {
  static const std::vector<HeadName> names{
      {"model", "pooler", {"bert", "vit"}},
      {"model", "none", {"gpt2", "gptj", "llama", "t5"}},
      {"encodermodel", "none", "t5"},
      {"forcausallm", "lm", {"gptj", "llama"}},
      {"lmheadmodel", "lm", "gpt2"},
      {"forconditionalgeneration", "lm", "t5"},
      {"withlmheadmodel", "lm", "t5"},
      {"formaskedlm", "lm", "bert"},
      {"forpretraining", "pretraining", "bert"},
      {"fornextsentenceprediction", "classifier", "bert"},
      {"forimageclassification", "classifier", "vit"},
      {"forsequenceclassification", "classifier", {"bert", "gpt2", "gptj", "llama"}},
      {"fortokenclassification", "token_classifier", {"bert", "gpt2", "llama"}},
      {"forquestionanswering", "span", {"bert", "gpt2", "gptj", "llama"}},
  };
  return names;
}

/// Keys of every config class that bear on generation, tokenizers or what a call returns.
void pass_over_common_keys(ConfigKeys& config) {
  config.harmless({"_*",
                   "*_token_id",
                   "*_token_ids",
                   "*dtype",
                   "transformers_version",
                   "use_cache",
                   "gradient_checkpointing",
                   "output_*",
                   "return_dict*",
                   "torchscript",
                   "*_legacy_*",
                   "use_bfloat16",
                   "chunk_size_feed_forward",
                   "tokenizer_class",
                   "finetuning_task",
                   "task_specific_params",
                   "label2id",
                   "prefix",
                   "m??_length",
                   "do_sample",
                   "early_stopping",
                   "num_beam*",
                   "temperature",
                   "top_?",
                   "typical_p",
                   "*_penalty",
                   "*no_repeat_ngram_size",
                   "bad_words_ids",
                   "num_return_sequences",
                   "remove_invalid_values",
                   "*suppress_tokens"});
}

Setting load_config(const fs::path& file) {
  constexpr int64_t kMostBytes = 4 << 20;
  const std::string bytes = read_file(file, kMostBytes);
  return setting_of(Tree(parse_json_object(as_text(bytes, file), file)), file);
}

class ConfigImport {
 public:
  ConfigImport(fs::path file, const ImportOptions& options)
      : file_(std::move(file)), options_(options), config_(load_config(file_), report_) {}

  Translation translate() && {
    read_architecture();
    const ConfigClass& type = read_class();
    body_ = type.read(config_);
    family_ = body_.keys["family"];
    read_head(type);
    read_common_keys();
    report_.unsupported.refuse_any(file_, kUnsupportedFix);

    find_weights();
    Translation translation{
        .kind = fmt::format("Hugging Face {} {}", type.model_type, weights_ ? "model" : "config")};
    translation.workload = {{"model", {{"transformer", body_.keys}}},
                            {"data", choose_data()},
                            {"run", {{"mode", "predict"}}}};
    state_inputs();
    if (weights_) {
      const Setting workload = setting_of(translation.workload, file_);
      const ModelContext context{Section(workload).section("data").find("sequence_length")};
      weights_->check(read_model(Section(workload).require("model"), context), report_);
      translation.weights = [weights = weights_](const auto&... asked) {
        return (*weights)(asked...);
      };
    }
    translation.assumptions = report_.stated();
    return translation;
  }

 private:
  void read_architecture() {
    const auto listed = config_.find("architectures");
    if (listed && !listed->items().empty()) architecture_ = listed->items().front().text();
  }

  const ConfigClass& read_class() {
    std::string model_type = config_.word("model_type", "");
    // The first BERT and GPT-2 files do not say what they are.
    if (model_type.empty() && architecture_.empty() && config_.has({"type_vocab_size", "n_ctx"})) {
      model_type = config_.has("n_ctx") ? "gpt2" : "bert";
      report_.assume("the model_type " + model_type + ", by the file's keys");
    }
    if (const ConfigClass* type = find_config_class(model_type, lower_case(architecture_))) {
      return *type;
    }
    config_.require("model_type");
    config_.refuse("model_type");
    report_.unsupported.refuse_any(file_, kUnsupportedFix);
    throw InternalError("an unknown model_type is refused");
  }

  void read_head(const ConfigClass& type) {
    const std::string name = lower_case(architecture_);
    const auto found = std::ranges::find_if(head_names(), [&](const HeadName& head) {
      return head.families.contains(family_) && name == fmt::format("{}{}", type.stem, head.ending);
    });
    std::string head = family_ == "bert" || family_ == "vit" ? "pooler" : "lm";
    if (found != head_names().end()) {
      head = found->head;
    } else if (name.empty()) {
      report_.assume("the head " + head + ", since the file names no architecture");
    } else {
      report_.unsupported.add("the architecture " + in_quotes(architecture_), "architectures");
    }
    body_.keys["head"] = head;
    if (name.ends_with("encodermodel")) body_.keys["decoder_layers"] = 0;
    if (head == "pretraining") body_.keys["segment_ids"] = false;
    if (head.ends_with("classifier") && !name.ends_with("nextsentenceprediction")) read_classes();
  }

  void read_classes() {
    const auto names = config_.find("id2label");
    body_.keys["classes"] =
        config_.size({"num_labels", "_num_labels"}, names ? std::ssize(names->entries()) : 2);
    const char* usual = body_.keys["classes"] == 1 ? "regression" : "single_label_classification";
    if (config_.word("problem_type", usual) != usual) report_.left_out.emplace_back("problem_type");
    config_.leave_out("classifier_dropout");
    if (body_.keys["head"] == "classifier" && family_ != "bert" && family_ != "vit") {
      report_.assume("the classifier reads the last token, so any padding must come first");
    }
  }

  void read_common_keys() {
    set_unless(body_.keys, "initializer_range", config_.number("initializer_range", 0.02), 0.02);
    config_.insist({"add_cross_attention", "tie_encoder_decoder"}, false);
    if (family_ == "bert" || family_ == "t5") config_.insist("is_decoder", false);
    config_.refuse("pruned_heads");
    if (config_.find("quantization_config")) report_.assume("weights that are not quantized");
    config_.harmless({"id2label", "num_labels", "problem_type", "classifier_dropout", "is_decoder",
                      "is_encoder_decoder"});
    pass_over_common_keys(config_);
    // `transformers` reads no others either.
    config_.ignore_rest();
  }

  void find_weights() {
    if (file_.filename() != kConfig) return;
    if (auto tensors = list_safetensors_beside(file_)) {
      weights_ =
          std::make_shared<StoredWeights>(file_, std::move(*tensors), weight_names_of(family_));
      follow_weights();
      return;
    }
    for (const char* name : {"pytorch_model.bin", "pytorch_model.bin.index.json", "tf_model.h5",
                             "flax_model.msgpack"}) {
      if (!fs::exists(file_.parent_path() / name)) continue;
      report_.assume(fmt::format("no weights: {} is never opened, only model.safetensors", name));
    }
  }

  /// Settles what a config does not say reliably.
  void follow_weights() {
    Tree& keys = body_.keys;
    if (keys["head"] == "pooler" && !weights_->has("pooler", "kernel")) {
      keys["head"] = "none";
      report_.assume("no pooler, since the weights have none");
    }
    // Since its version 5, `transformers` calls every T5 tied, and unties it if the file differs.
    if (family_ == "t5" && keys["head"] == "lm" && keys.contains("lm_scale")) {
      keys["tie_embeddings"] = !weights_->has("lm_head", "kernel");
    }
  }

  /// Values cost the host time and memory, so a model with weights starts small.
  Tree choose_data() {
    const int64_t batch = weights_ ? 1 : 32;
    Tree data{{"batch_size", batch}};
    report_.assume(fmt::format("a batch of {}, unless one is given", batch));
    if (body_.positions == 0) return data;
    const int64_t usual = std::min<int64_t>(body_.positions, weights_ ? 128 : 2048);
    const int64_t length = options_.sequence_length.value_or(usual);
    if (length > body_.positions && !body_.may_be_longer) {
      throw InputError({file_},
                       fmt::format("the model has {} positions, and a sample {} tokens",
                                   body_.positions, length),
                       "lower data.sequence_length");
    }
    data["sequence_length"] = length;
    if (!options_.sequence_length) report_.assume(fmt::format("samples of {} tokens", length));
    return data;
  }

  void state_inputs() {
    report_.assume("prediction, unless a mode is given");
    if (!weights_ || family_ == "vit") return;
    report_.assume(fmt::format("no padding{}, unless model.transformer has attention_mask{}",
                               family_ == "bert" ? " and one type of token" : "",
                               family_ == "bert" ? " or segment_ids" : ""));
  }

  fs::path file_;
  ImportOptions options_;
  ConfigReport report_;
  ConfigKeys config_;
  std::string architecture_;
  TransformerBody body_;
  std::string family_;
  std::shared_ptr<const StoredWeights> weights_;
};

}  // namespace

Translation import_hugging_face(const fs::path& path, const ImportOptions& options) {
  return ConfigImport(fs::is_directory(path) ? path / kConfig : path, options).translate();
}

}  // namespace wafersim
