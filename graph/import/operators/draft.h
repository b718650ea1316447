#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "graph/formula/formula.h"
#include "graph/import/operators/array.h"

namespace wafersim::operators {

/// Sizes of which some are left open.
using OpenShape = std::vector<std::optional<int64_t>>;
using Argument =
    std::variant<bool, int64_t, double, std::string, Shape, std::vector<Shape>, OpenShape>;

/// A weight or a constant of a layer, in the shape that the layer wants.
struct OwnArray {
  std::string name;
  Array array;
};

/// A layer, or an input, while the list of them can still be changed. Others name it by its place.
struct Draft {
  std::string type;
  std::vector<int> inputs;
  Shape shape;  ///< Of one sample of its output.
  std::vector<std::pair<std::string, Argument>> arguments;
  std::vector<OwnArray> own;
  /// Its variables are `variable_of` its inputs and the names of its own arrays, which no other
  /// formula has. So one formula can be put into another as it is.
  std::optional<Formula> formula;
  std::string name;
  bool exact = false;      ///< It works on whole numbers, or on what follows from them alone.
  bool wide = false;       ///< Its node asks for float32, which does not pass on to its readers.
  bool batchless = false;  ///< It follows from weights alone, and so is the same for all samples.
  std::map<std::string, int> computed;  ///< The weights that are other drafts' outputs.
  std::set<const Node*> nodes;          ///< Those whose work it does.

  bool in_float32() const { return exact || wide; }
  void take_over(const Draft& other) { nodes.insert(other.nodes.begin(), other.nodes.end()); }
  /// Whether it only moves its input's elements.
  bool moves() const { return type == "reshape" || type == "permute" || type == "slice"; }
  const Argument* find(std::string_view key) const;
  void set(const std::string& key, Argument value);
  void remove(std::string_view key);
  /// Sets the formula and its inputs, and drops the own arrays that it does not name.
  void set_formula(Formula given);
};

using Drafts = std::vector<Draft>;

inline constexpr char kInputDraft[] = "input";

Formula variable_of(int layer);
/// Nothing unless the formula is such a variable.
std::optional<int> layer_of(const Formula& variable);

/// Makes a draft a layer or RMS normalization over `axis`, without a scale or a shift.
void make_normalization(Draft& draft, const Argument& axis, double epsilon, bool centred);

/// For each draft, how many read it on the way to an output. An output counts as a reader.
std::vector<int> count_readers(const Drafts& drafts, const std::vector<int>& outputs);

}  // namespace wafersim::operators
