#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/setting.h"
#include "graph/model/model.h"

namespace wafersim {

/// Assembles a model, and refuses with an InputError what would make it unsound.
///
///     ModelBuilder builder(setting);
///     const ModelNode x = builder.add_input({"input", {8}});
///     const ModelNode y = builder.add("hidden", dense_layer(builder.shape_of(x), 8), {x});
///     builder.add_output(builder.add("sum", add_layer({8}), {x, y}));
///     return std::move(builder).finish();
class ModelBuilder {
 public:
  /// Faults are blamed on `where`.
  explicit ModelBuilder(Setting where);

  /// Faults in what is added from now on are blamed on this.
  void blame(Setting where) { where_ = std::move(where); }

  ModelNode add_input(ModelInput input);
  /// `layer` must have been made for the shapes of these inputs.
  ModelNode add(std::string name, Layer layer, std::vector<ModelNode> inputs);
  void add_output(ModelNode layer, std::optional<Loss> loss = {}, double loss_weight = 1,
                  bool fetch = false);

  /// The model so far.
  const Model& model() const { return model_; }
  Shape shape_of(ModelNode node) const { return model_.shape_of(node); }
  std::optional<ModelNode> find(std::string_view name) const;

  Model finish() &&;

 private:
  struct Entry {
    ModelNode node;
    Setting where;
  };

  void check_as_group(const std::string& name) const;
  void claim(const std::string& name, ModelNode node);
  void check_size(const Layer& layer);
  void resolve_owner(LayerWeight& weight) const;
  void refuse_loose_ends() const;
  void mark_ids();

  Setting where_;
  Model model_;
  std::map<std::string, Entry, std::less<>> entries_;
  double total_work_ = 0;
};

}  // namespace wafersim
