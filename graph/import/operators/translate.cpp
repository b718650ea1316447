#include "graph/import/operators/translate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "graph/import/operators/fusion.h"
#include "graph/model.h"

namespace wafersim::operators {
namespace {

/// Gives each layer a name of its own that a workload allows.
class Namer {
 public:
  std::string operator()(const Draft& draft) {
    const std::string stem = stem_of(draft.name, draft.type);
    for (size_t& count = counts_[stem];; ++count) {
      std::string name = numbered(stem, count);
      if (taken_.insert(name).second) return name;
    }
  }

 private:
  static std::string stem_of(const std::string& name, const std::string& type) {
    // Bytes that are no UTF-8 are dropped.
    const std::string text =
        Tree::parse(Tree(name).dump(-1, ' ', false, Tree::error_handler_t::ignore));
    std::string stem;
    for (const unsigned char c : text) {
      if (c >= 0x80 || std::isalnum(c) != 0) {
        stem += static_cast<char>(c);
      } else if (!stem.empty() && stem.back() != '_') {
        stem += '_';
      }
    }
    if (stem.ends_with('_')) stem.pop_back();
    const bool is_numeral = stem.find_first_not_of("0123456789") == std::string::npos;
    return !is_numeral ? stem : stem.empty() ? type : type + '_' + stem;
  }

  std::set<std::string> taken_{std::string(kLossLayer)};
  std::map<std::string, size_t> counts_;
};

/// Files hold float32, so 1e-5 is written as that, and not with the digits of its double.
Tree tree_of(double number) {
  return *parse_decimal(fmt::format("{}", static_cast<float>(number)));
}
Tree tree_of(const auto& argument) { return argument; }

class Writer {
 public:
  Writer(const NodeGraph& graph, DraftModel model)
      : graph_(graph), model_(std::move(model)), names_(model_.drafts.size()) {}

  TranslatedGraph write() && {
    std::vector<int> readers = count_readers(model_.drafts, model_.outputs);
    const auto inputs_end = readers.begin() + std::ssize(graph_.inputs);
    first_input_ = static_cast<int>(std::find_if(readers.begin(), inputs_end, std::identity()) -
                                    readers.begin());
    if (first_input_ == std::ssize(graph_.inputs)) ++readers[first_input_ = 0];

    Tree& model = result_.translation.workload["model"];
    for (int layer = 0; layer < std::ssize(readers); ++layer) {
      const Draft& draft = model_.drafts[layer];
      const bool is_input = layer < std::ssize(graph_.inputs);
      if (readers[layer] > 0) {
        names_[layer] = name_(draft);
        model[is_input ? "inputs" : "layers"].push_back(is_input ? input(layer) : item(layer));
      } else if (is_input) {
        model_.assumptions.push_back(
            fmt::format("no input {}, since no output depends on it", in_quotes(draft.name)));
      }
    }
    if (model_.outputs != std::vector{previous_}) {
      for (const int output : model_.outputs) model["outputs"].push_back(names_[output]);
    }
    result_.translation.assumptions = std::move(model_.assumptions);
    result_.translation.weights = weight_source();
    return std::move(result_);
  }

 private:
  Tree input(int number) {
    Tree tree{{"name", names_[number]}, {"shape", model_.drafts[number].shape}};
    const ElementType type = graph_.inputs[number].type;
    if (type != ElementType::real) tree["dtype"] = type == ElementType::whole ? "int64" : "bool";
    previous_ = first_input_;
    return tree;
  }

  Tree item(int layer) {
    Draft& draft = model_.drafts[layer];
    Tree tree{{"type", draft.type}, {"name", names_[layer]}};
    // A formula without inputs still needs one, for the size of the batch.
    const std::vector<int> inputs = draft.inputs.empty() ? std::vector{first_input_} : draft.inputs;
    if (inputs != std::vector{std::exchange(previous_, layer)}) {
      for (const int each : inputs) tree["inputs"].push_back(names_[each]);
    }
    for (const auto& [key, argument] : draft.arguments) {
      tree[key] = std::visit([](const auto& value) { return tree_of(value); }, argument);
    }
    if (draft.formula) write_formula(draft, tree);
    if (draft.formula || draft.type == "einsum") {
      for (const auto& [name, array] : draft.own) {
        tree[array.is_weight() ? "weights" : "constants"][name] = array.shape();
      }
    } else if (!draft.own.empty() && !draft.own.front().array.is_weight()) {
      tree["trainable"] = false;
    }
    if (draft.exact && !draft.moves()) tree["exact"] = true;
    if (draft.type == "dense") tie_to_embedding(draft, tree);
    for (const OwnArray& own : draft.own) keep_or_share(own, tree);
    return tree;
  }

  /// Also gives the draft's own arrays the names that the layer has for them.
  void write_formula(Draft& draft, Tree& tree) const {
    std::map<std::string, std::string> names;
    Shape shape{1};
    for (size_t i = 0; i < draft.inputs.size(); ++i) {
      names[variable_of(draft.inputs[i]).variable] = input_letter(i);
      shape = common_shape(shape, model_.drafts[draft.inputs[i]].shape);
    }
    std::map<std::string, size_t> counts;
    for (auto& [name, array] : draft.own) {
      const std::string stem = array.is_weight() ? "weight" : "constant";
      name = names[name] = numbered(stem, counts[stem]++);
      shape = common_shape(shape, array.shape());
    }
    const auto renamed = [&](const std::string& name) {
      return Formula{.variable = names.at(name)};
    };
    tree["formula"] = draft.formula->substituted(renamed).text();
    if (shape != draft.shape) tree["shape"] = draft.shape;
  }

  /// The `<layer>/<weight>` that has these elements already.
  std::optional<std::string> owner_of(const Array& array) const {
    const auto [first, end] = owners_.equal_range(array.stored.get());
    for (auto owner = first; owner != end; ++owner) {
      if (result_.origins.at(owner->second).has_elements_of(array)) return owner->second;
    }
    return {};
  }

  void tie_to_embedding(Draft& draft, Tree& tree) const {
    const std::optional<std::string> table = owner_of(draft.own.front().array.transposed({1, 0}));
    if (!table || !table->ends_with("/embeddings") || draft.find("activation")) return;
    tree["type"] = "tied_dense";
    tree["embedding"] = table->substr(0, table->find('/'));
    draft.own.erase(draft.own.begin());
  }

  void keep_or_share(const OwnArray& own, Tree& tree) {
    if (const std::optional<std::string> owner = owner_of(own.array)) {
      tree["shares"][own.name] = *owner;
      return;
    }
    const std::string path = tree["name"].get<std::string>() + '/' + own.name;
    result_.origins.emplace(path, own.array);
    owners_.emplace(own.array.stored.get(), path);
  }

  void note_uneven_counts() {
    std::map<std::string, int64_t> surplus;
    for (const auto& [path, array] : result_.origins) {
      if (!array.is_weight()) continue;
      surplus.try_emplace(array.stored->name, -element_count(array.stored->shape)).first->second +=
          array.size();
    }
    for (const auto& [name, count] : surplus) {
      if (count == 0) continue;
      result_.translation.assumptions.push_back(fmt::format(
          count > 0 ? fmt::runtime(
                          "{} more parameters than {} has, for copies that are arranged otherwise")
                    : fmt::runtime("{} fewer parameters than {} has, since no layer reads them"),
          std::abs(count), in_quotes(name)));
    }
  }

  WeightSource weight_source() {
    note_uneven_counts();
    return [origins = std::make_shared<const std::map<std::string, Array>>(result_.origins),
            file = graph_.file](const std::string& layer, const std::string& weight,
                                const Shape& shape) {
      const auto found = origins->find(layer + '/' + weight);
      if (found == origins->end() || found->second.shape() != shape) {
        throw InputError({file},
                         fmt::format("has no weight {}/{} of shape {}", layer, weight, shape),
                         "leave the model's layers and inputs as the file has them");
      }
      std::vector<float> elements;
      elements.reserve(element_count(shape));
      found->second.for_each_element([&](double x) { elements.push_back(static_cast<float>(x)); });
      return elements;
    };
  }

  const NodeGraph& graph_;
  DraftModel model_;
  Namer name_;
  std::vector<std::string> names_;
  int first_input_ = 0;
  int previous_ = 0;
  TranslatedGraph result_;
  std::multimap<const StoredArray*, std::string> owners_;
};

}  // namespace

TranslatedGraph translate_graph(const NodeGraph& graph) {
  DraftModel model = draft_model(graph);
  fuse(model);
  return Writer(graph, std::move(model)).write();
}

}  // namespace wafersim::operators
