#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/setting.h"
#include "graph/model/model_builder.h"

namespace wafersim {

/// Reads a workload's `layers`, and the `blocks` that they use, into a model that has its inputs.
class LayerListReader {
 public:
  LayerListReader(ModelBuilder& builder, const std::optional<Setting>& blocks);

  /// Returns the last of them.
  ModelNode read(const Setting& layers);
  /// The input or layer of this name. The name of a block stands for its last layer.
  ModelNode find(const Setting& name) const;

 private:
  /// The model's list of layers, or one use of a block.
  struct Scope {
    std::string prefix;  ///< Of its layers' names in the model.
    ModelNode previous;
    std::map<std::string, ModelNode> nodes;  ///< By their names in the list.
    std::set<std::string> given_names;
    std::map<std::string, size_t> counts;  ///< Of the default names, by their stem.
  };

  void read_items(const std::vector<Setting>& items);
  void read_item(const Setting& setting);
  ModelNode read_layer(Section& item, const std::string& name, std::vector<ModelNode> inputs);
  ModelNode read_block(Section& item, const std::string& name,
                       const std::vector<ModelNode>& inputs);
  std::vector<ModelNode> read_inputs(Section& item) const;
  std::string read_name(Section& item);
  void define(const std::string& name, ModelNode node, const Setting& where);

  ModelBuilder& builder_;
  std::vector<std::string> block_names_;
  std::map<std::string, Setting> blocks_;
  std::vector<Scope> scopes_;         ///< The innermost last.
  std::vector<Setting> definitions_;  ///< For each layer, the item that has its arguments.
};

}  // namespace wafersim
