#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "graph/import/operators/draft.h"
#include "graph/import/operators/faults.h"

namespace wafersim::operators {

/// What grows while a graph is translated.
struct Progress {
  int64_t batch = 1;
  bool traced = false;
  Drafts drafts;
  std::vector<std::string> assumptions;
  int64_t folded = 0;  ///< Elements of constants that were computed or read.
  /// Reshapes and permutes by their type, input and argument, so that none is made twice.
  std::map<std::tuple<std::string, int, Shape>, int> moves;
};

/// One node's inputs and attributes, and the place where its layers go.
class Context {
 public:
  Context(Progress& progress, const Node& node, std::vector<std::optional<Array>> inputs = {});

  const Node& node() const { return node_; }
  int64_t batch() const { return progress_.batch; }

  bool is_traced() const { return progress_.traced; }
  /// Whether it is stored, or follows from weights alone.
  bool is_batchless(const Array& x) const { return x.is_stored() || draft(*x.layer).batchless; }

  bool has_input(size_t place) const { return place < inputs_.size() && inputs_[place]; }
  const Array& input(size_t place = 0) const;
  std::vector<Array> inputs() const;
  /// An input that a layer takes for a weight.
  const Array& weight_input(size_t place) const;

  // Settings. Later opsets have moved many from an attribute to the input at `place`.

  static constexpr size_t kNoInput = SIZE_MAX;
  std::optional<std::vector<double>> reals(std::string_view name, size_t place = kNoInput);
  std::optional<Shape> integers(std::string_view name, size_t place = kNoInput);
  Shape required_integers(std::string_view name, size_t place = kNoInput);
  double real(std::string_view name, std::optional<double> fallback, size_t place = kNoInput);
  int64_t integer(std::string_view name, std::optional<int64_t> fallback, size_t place = kNoInput);
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  std::string text(std::string_view name, std::string_view fallback) const;
  /// Null if the attribute is absent, or of another type.
  template <typename T>
  const T* attribute(std::string_view name) const {
    const auto found = node_.attributes.find(name);
    return found == node_.attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }

  /// In row-major order. They must be known without running the model.
  std::vector<double> elements(const Array& array);
  /// Counts the work on a constant of this shape against the limit, before it is done.
  void charge(const Shape& shape);

  /// Adds a layer that is named after the node, and gives its output.
  Array emit(Draft draft, ElementType type = ElementType::real);
  /// Adds a layer that moves elements, unless there is one like it.
  int emit_move(const std::string& type, int input, const std::string& key, const Shape& argument,
                const Shape& shape);
  /// The reference lasts until the next layer is added.
  const Draft& draft(int layer) const { return progress_.drafts[layer]; }
  int next_layer() const { return static_cast<int>(progress_.drafts.size()); }
  void assume(std::string what);

 private:
  Progress& progress_;
  const Node& node_;
  std::vector<std::optional<Array>> inputs_;
};

/// A node's own name, or else that of its first output.
std::string name_of(const Node& node);

}  // namespace wafersim::operators
