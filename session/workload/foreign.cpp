#include "session/workload/foreign.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"
#include "base/yaml_tree.h"
#include "graph/import/importers.h"
#include "graph/import/tree_setting.h"
#include "graph/limits.h"
#include "graph/model/model.h"
#include "session/data/data_settings.h"

namespace wafersim {
namespace {

constexpr int64_t kUsualSteps = 10;

/// The value that the user has given a key in the end, in the document or with a flag.
std::optional<Setting> own_value(const WorkloadDocument& document, const std::string& key) {
  WorkloadDocument own{document.root.with("model.from", Setting())};
  for (const auto& [set_key, value] : document.waiting) {
    if (key == set_key || key.starts_with(set_key + '.')) own.set(set_key, value);
  }
  return own.find(key);
}

bool names_source(const std::optional<Setting>& data, std::string_view other_than = {}) {
  return data && std::ranges::any_of(data->entries(), [&](const auto& entry) {
           return entry.first != other_than && chooses_source(entry.first, entry.second);
         });
}

bool has_weights_to_train(const Layer& layer) {
  return layer.trainable && std::ranges::any_of(layer.weights, [](const LayerWeight& weight) {
           return weight.learned() && !weight.borrowed();
         });
}

/// Lays a workload over a translation.
class Merger {
 public:
  Merger(const WorkloadDocument& own, Translation translation, const std::filesystem::path& file)
      : own_(own),
        merged_{
            .root = setting_of(translation.workload, file),
            .default_name = own.default_name,
            .provenance = {{file, std::move(translation.kind), std::move(translation.assumptions)}},
            .imported_weights = std::move(translation.weights)} {}

  WorkloadDocument merge() && {
    if (!own_.keeps_file_settings) drop_precision();
    make_way();
    merged_.root = merged_.root.overlaid(own_.root.with("model.from", Setting()));
    for (const auto& [key, value] : own_.waiting) merged_.set(key, value);
    settle_weights();
    const bool trains = settle_mode();
    if (trains && !merged_.find("optimizer")) assume("plain gradient descent as the optimizer");
    settle_steps(trains);
    settle_data();
    return std::move(merged_);
  }

 private:
  void assume(std::string what) { merged_.provenance->assumptions.push_back(std::move(what)); }
  void remove(std::string_view key) { merged_.set(key, Setting()); }
  void set(std::string_view key, const Tree& value) {
    merged_.set(key, setting_of(value, merged_.provenance->file));
  }

  /// Layers that the file keeps in float32 stay so, since their author had a reason.
  void drop_precision() {
    if (const auto layers = merged_.find("precision.layers")) {
      YamlNode kept = layers->node();
      std::erase_if(kept.children, [](const auto& own) { return own.value->text != "float32"; });
      merged_.set("precision.layers", Setting(std::make_shared<const YamlNode>(std::move(kept))));
    }
    const auto policy = merged_.find("precision.policy");
    remove("precision.policy");
    if (own_value(own_, "precision.policy")) return;
    assume(policy ? fmt::format("the chip's precision, in place of the file's {}", policy->text())
                  : "the chip's precision");
  }

  /// Removes those of the file's keys that would be at odds with the user's.
  void make_way() {
    if (const auto layers = own_.find("model.layers")) {
      layers->refuse("`from` brings the layers",
                     "remove one of the two; `wafersim convert` writes the file's layers out");
    }
    if (own_value(own_, "model.input")) remove("model.inputs");
    if (own_value(own_, "model.inputs")) remove("model.input");
    if (const auto data = merged_.find("data"); data && names_source(own_.find("data"))) {
      merged_.set("data", without_sources(*data));
    }
    for (const std::string key : {"optimizer", "optimizer.learning_rate", "model.loss"}) {
      const auto theirs = merged_.find(key + ".type");
      const auto ours = own_value(own_, key + ".type");
      if (theirs && ours && theirs->text() != ours->text()) remove(key);
    }
  }

  bool has_data() const { return names_source(merged_.find("data"), "synthetic"); }
  bool timing_only() const {
    const auto given = merged_.find("run.timing_only");
    return given && given->boolean();
  }

  void settle_weights() {
    if (merged_.imported_weights || merged_.find("model.weights")) return;
    if (!merged_.find("run.timing_only") && !has_data()) {
      set("run.timing_only", true);
      assume("timing only, since the file has no weights");
    } else if (!timing_only()) {
      assume("new random weights, since the file has none");
    }
  }

  /// Returns whether the run trains.
  bool settle_mode() {
    if (const auto mode = merged_.find("run.mode")) {
      if (!own_value(own_, "run.mode")) assume("the mode " + mode->text());
      return lower_case(mode->text()) == "train";
    }
    const ModelContext context{merged_.find("data.sequence_length"), timing_only()};
    const Model model = read_model(Section(merged_.root).require("model"), context);
    if (!model.has_loss()) {
      assume("prediction, since there is no loss");
      return false;
    }
    if (std::ranges::none_of(model.layers, has_weights_to_train)) {
      set("run.mode", "eval");
      assume("evaluation, since there is a loss but no weight to train");
      return false;
    }
    assume("training, since there is a loss");
    return true;
  }

  /// Evaluation and prediction go over the user's data once.
  void settle_steps(bool trains) {
    if (own_value(own_, "run.steps")) return;
    const auto theirs = merged_.find("run.steps");
    if (theirs && own_.keeps_file_settings) return;
    remove("run.steps");
    if (has_data() && !trains) return;
    set("run.steps", kUsualSteps);
    assume(fmt::format("{} steps", kUsualSteps) +
           (theirs ? ", in place of the file's " + theirs->text() : ""));
  }

  void settle_data() {
    if (!merged_.find("data.batch_size")) {
      set("data.batch_size", DataSettings().batch_size);
      assume(fmt::format("a batch of {}", DataSettings().batch_size));
    }
    if (!has_data() && !timing_only()) assume("synthetic data");
  }

  const WorkloadDocument& own_;
  WorkloadDocument merged_;
};

}  // namespace

WorkloadDocument translated(const WorkloadDocument& document) {
  const auto from = document.find("model.from");
  if (!from) return document;
  ImportOptions options;
  if (const auto length = own_value(document, "data.sequence_length")) {
    options.sequence_length = length->integer(1, kMaxUnits);
  }
  return translated(document, translate(from->path(), options), from->path());
}

WorkloadDocument translated(const WorkloadDocument& document, Translation translation,
                            const std::filesystem::path& file) {
  return Merger(document, std::move(translation), file).merge();
}

}  // namespace wafersim
