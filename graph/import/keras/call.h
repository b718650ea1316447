#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/import/keras/network.h"

namespace wafersim::keras {

/// What a call takes from the file, and from the models around it.
struct Surroundings {
  int major_version = 3;
  bool has_weights = false;
  std::string scope;  ///< The name of the innermost nested model.
  bool frozen = false;
  bool inference = false;  ///< It was called with `training=False`.

  /// In Keras 3 a layer can be unfrozen inside a frozen one, unless that is the whole model.
  void enter(const KerasLayer& outer) { frozen |= major_version < 3 && !outer.trainable(); }
};

/// One use of a layer or an operation, and the means to translate it. It remembers which of its
/// arguments were asked for, so that no other goes unnoticed.
class Call {
 public:
  using Names = std::initializer_list<std::string_view>;

  /// `given` has `args` and `kwargs`, in which each tensor is a `handle`.
  Call(Network& into, KerasLayer& called, KerasJson given, Surroundings surroundings);

  static KerasJson handle(Id id) { return {{"node", id}}; }
  static bool is_tensor(const KerasJson& value) { return value.contains("node"); }
  /// Those in any nest of lists and maps.
  static std::vector<Id> tensors_in(const KerasJson& value);

  /// An argument of the call or of the constructor, by any of its names; null if there is none.
  const KerasJson& take(Names names);
  /// Likewise, unless the call gives it at this place.
  const KerasJson& take(size_t place, Names names);
  /// The keys of the constructor's arguments that nobody has taken.
  std::vector<std::string> untaken() const;
  /// Throws Untranslatable for any that is left, unless it is null or false, and so off.
  void finish() const;

  /// The tensors of the first argument.
  std::vector<Id> inputs();
  Id input();
  /// Whether it behaves as in inference even while the model is trained.
  bool in_inference();
  Shape shape(Id id) const { return network.shape(id); }

  /// A call of another layer, such as one that this wraps.
  Call nested(KerasLayer& other, Id input) const;

  /// Adds the layer that stands for this call: it gets its name and its weights.
  Id emit(Tree arguments, std::vector<Id> inputs);
  /// Adds another, which is named after its part.
  Id emit_part(std::string_view part, Tree arguments, std::vector<Id> inputs);
  void note(const std::string& what) { network.note(what, layer.name); }

  Network& network;
  KerasLayer& layer;
  Surroundings around;

 private:
  Network::Node node_of(Tree arguments, std::vector<Id> inputs);
  std::string policy(const std::vector<Id>& inputs);

  KerasJson given_;
  std::set<std::string, std::less<>> taken_;
  size_t places_taken_ = 0;
};

// Each gives the call's results, or throws Untranslatable with words that follow the class's name.

Id translate_layer(Call& call);
std::vector<Id> translate_operation(Call& call);

}  // namespace wafersim::keras
