#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/import/keras/hierarchy.h"
#include "graph/import/unsupported.h"

namespace wafersim::keras {

/// A node's place in the network.
using Id = size_t;

/// The layers of a workload as they are made from a Keras model, with the shape of each.
class Network {
 public:
  struct Node {
    std::string name;   ///< Keras's, until `finish` makes it unique.
    std::string scope;  ///< The model around it, which tells equal names apart.
    Tree arguments;     ///< Of an input or a layer.
    std::vector<Id> inputs;
    KerasLayer* holder = nullptr;  ///< The Keras layer whose weights it has.
    std::string policy;            ///< Empty if Keras names none.
    std::map<std::string, std::vector<float>> constants;
    /// The ids whose zeros Keras hides in it. Several, if it is unclear which.
    std::set<Id> masks;
    std::optional<Shape> shape;  ///< Unknown from a failure on.
    std::string failure;         ///< What could not be translated.
    bool is_input = false;
    bool computes = false;
    bool lacks_axes = false;  ///< Keras gives its samples no axis, where it has one of one element.
  };

  /// What a layer that follows a failure throws, when it asks for a shape.
  struct UnknownShape {};

  /// Works out the shape and the weights. Arguments that the layer refuses are Untranslatable.
  Id add(Node node);
  /// Keeps a layer that is no member of a model for as long as a node may point to it.
  KerasLayer& keep(std::shared_ptr<KerasLayer> layer) {
    return *kept_.emplace_back(std::move(layer));
  }
  Node& operator[](Id id) { return nodes_.at(id); }
  const Shape& shape(Id id) const;
  size_t size() const { return nodes_.size(); }

  /// Says something once among the translation's assumptions, with some of the layers concerned.
  void note(const std::string& what, const std::string& where = {});
  std::vector<std::string> notes() const;

  /// Drops what no output needs, names the rest, and tells `unsupported` of the failures in it.
  void finish(const std::vector<Id>& outputs, Unsupported& unsupported);

  // These follow `finish`.

  /// Writes the model's inputs and layers, and the precision.
  void write(Tree& workload) const;
  /// Serves the layers' constants, and leaves all else to `weights`.
  WeightSource with_constants(WeightSource weights) const;
  /// Whether it is what a model without `outputs` gives.
  bool is_last(Id id) const { return id == needed_.back(); }

 private:
  void give_names();
  Tree layer_of(const Node& node, Id previous, const Node* original) const;
  Tree precision() const;

  std::vector<Node> nodes_;
  std::vector<Id> needed_;
  std::vector<std::shared_ptr<KerasLayer>> kept_;
  std::map<std::string, std::vector<std::string>> notes_;
};

}  // namespace wafersim::keras
