#include "graph/import/operators/translate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>
#include <utility>

#include "base/text.h"
#include "graph/import/operators/fusion.h"
#include "graph/model/model.h"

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
Tree tree_of(const OpenShape& shape) {
  Tree list;
  for (const std::optional<int64_t>& size : shape) list.push_back(size ? Tree(*size) : Tree());
  return list;
}
Tree tree_of(const auto& argument) { return argument; }

bool is_regularized(const StoredArray& stored) { return stored.l1 != 0 || stored.l2 != 0; }
bool is_statistic(const OwnArray& own) { return own.name.starts_with("moving_"); }

/// Says how the layer that owns a weight trains it.
void write_training(const OwnArray& own, Tree& tree) {
  const StoredArray& stored = *own.array.stored;
  const bool is_parameter = !tree.contains("constants") || !tree["constants"].contains(own.name);
  if (is_statistic(own) || !is_parameter || tree.contains("trainable")) return;
  if (!own.array.is_trained()) tree["frozen"].push_back(own.name);
  if (!is_regularized(stored)) return;
  const bool is_depthwise = tree["type"].get<std::string>().starts_with("depthwise");
  tree[(is_depthwise && own.name == "kernel" ? "depthwise" : own.name) + "_regularizer"] = {
      {"type", "l1_l2"}, {"l1", stored.l1}, {"l2", stored.l2}};
}

/// The trained or regularized weights of which the layers do not have each element exactly once.
/// Their copies would part in training, and what no layer has would miss its decay and its penalty.
std::set<std::string> unevenly_owned(const std::map<std::string, Array>& origins) {
  std::map<const StoredArray*, std::vector<Array>> parts;
  for (const auto& [path, array] : origins) {
    const bool counts = array.is_trained() || is_regularized(*array.stored);
    if (counts && path.find("/moving_") == std::string::npos) {
      parts[array.stored.get()].push_back(array);
    }
  }
  std::set<std::string> names;
  for (const auto& [stored, arrays] : parts) {
    int64_t left = element_count(stored->shape);
    for (const Array& array : arrays) left -= array.size();
    if (left == 0 && arrays.size() > 1) {
      std::vector<bool> is_owned(element_count(stored->shape));
      for (const Array& array : arrays)
        array.for_each_place([&](int64_t i) { is_owned[i] = true; });
      left = std::ranges::count(is_owned, false);
    }
    if (left != 0) names.insert(stored->name);
  }
  return names;
}

class Writer {
 public:
  Writer(const NodeGraph& graph, DraftModel model)
      : graph_(graph), model_(std::move(model)), names_(model_.drafts.size()) {}

  TranslatedGraph write() && {
    std::vector<int> readers = count_readers(model_.drafts, model_.outputs);
    const auto inputs = std::span(readers).first(graph_.inputs.size());
    if (std::ranges::count(inputs, 0) == std::ssize(inputs)) ++inputs.front();
    previous_ = static_cast<int>(std::ranges::find_if(inputs, std::identity()) - inputs.begin());

    Tree& model = result_.translation.workload["model"];
    for (int layer = 0; layer < std::ssize(readers); ++layer) {
      const Draft& draft = model_.drafts[layer];
      const bool is_input = layer < std::ssize(graph_.inputs);
      if (readers[layer] > 0) {
        names_[layer] = name_(draft);
        model[is_input ? "inputs" : "layers"].push_back(is_input ? input(layer) : item(layer));
        if (is_input) result_.inputs.push_back(layer);
      } else if (is_input) {
        model_.assumptions.push_back(
            fmt::format("no input {}, since no output depends on it", in_quotes(draft.name)));
      }
    }
    if (model_.outputs != std::vector{previous_}) {
      for (const int output : model_.outputs) model["outputs"].push_back(names_[output]);
    }
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      result_.outputs.push_back({names_[model_.outputs[i]], model_.before_batch[i]});
    }
    result_.translation.assumptions = std::move(model_.assumptions);
    note_sharing();
    note_uneven_counts();
    result_.translation.weights = weight_source();
    return std::move(result_);
  }

 private:
  Tree input(int number) {
    Tree tree{{"name", names_[number]}, {"shape", model_.drafts[number].shape}};
    const ElementType type = graph_.inputs[number].type;
    if (type != ElementType::real) tree["dtype"] = type == ElementType::whole ? "int64" : "bool";
    return tree;
  }

  Tree item(int layer) {
    Draft& draft = model_.drafts[layer];
    Tree tree{{"type", draft.type}, {"name", names_[layer]}};
    // A formula without inputs takes the size of the batch from the layer before it.
    if (!draft.inputs.empty() && draft.inputs != std::vector{previous_}) {
      for (const int each : draft.inputs) tree["inputs"].push_back(names_[each]);
    }
    previous_ = layer;
    for (const auto& [key, argument] : draft.arguments) {
      tree[key] = std::visit([](const auto& value) { return tree_of(value); }, argument);
    }
    if (draft.formula) write_formula(draft, tree);
    if (draft.formula || draft.type == "einsum") {
      for (const auto& [name, array] : draft.own) {
        tree[array.is_weight() ? "weights" : "constants"][name] = array.shape();
      }
    } else if (!graph_.traced && !draft.own.empty() &&
               std::ranges::none_of(draft.own, &Array::is_weight, &OwnArray::array)) {
      tree["trainable"] = false;
    }
    if (draft.wide || (draft.exact && !draft.moves())) tree["exact"] = true;
    for (const auto& [weight, source] : draft.computed) tree["computed"][weight] = names_[source];
    for (const Node* node : draft.nodes) result_.nodes[names_[layer]].push_back(node->outputs[0]);
    if (draft.type == "dense" && draft.computed.empty()) tie_to_embedding(draft, tree);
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
    for (const OwnArray& given : std::exchange(draft.own, {})) {
      const auto is_same = [&](const OwnArray& own) {
        return own.array.has_elements_of(given.array);
      };
      auto own = std::ranges::find_if(draft.own, is_same);
      if (own == draft.own.end()) {
        const std::string stem = given.array.is_weight() ? "weight" : "constant";
        own = draft.own.insert(own, {numbered(stem, counts[stem]++), given.array});
      }
      names[given.name] = own->name;
      shape = common_shape(shape, given.array.shape());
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

  /// A file's statistics are kept apart, since its exporter may have merged them with weights,
  /// which training changes by another rule.
  void keep_or_share(const OwnArray& own, Tree& tree) {
    const std::string prefix = tree["name"].get<std::string>() + '/';
    const std::optional<std::string> owner = owner_of(own.array);
    const bool may_share = !is_statistic(own) || (graph_.traced && own.array.is_weight());
    if (owner && !owner->starts_with(prefix) && may_share) {
      tree["shares"][own.name] = *owner;
      shared_.insert(own.array.stored->name);
      return;
    }
    result_.origins.emplace(prefix + own.name, own.array);
    if (may_share) owners_.emplace(own.array.stored.get(), prefix + own.name);
    write_training(own, tree);
  }

  void note_sharing() {
    if (shared_.empty() || graph_.traced) return;
    result_.translation.assumptions.push_back(fmt::format(
        "that layers which read one initializer share it, so it is counted and trained once, "
        "though an exporter may have merged weights that were only equal: {}{}",
        in_quotes(*shared_.begin()),
        shared_.size() > 1 ? fmt::format(" and {} more", shared_.size() - 1) : ""));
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
          "{} {} parameters than {} has, since {}", std::abs(count), count > 0 ? "more" : "fewer",
          in_quotes(name),
          count > 0 ? "layers use it in ways that cannot share" : "no layer reads them"));
    }
  }

  WeightSource weight_source() {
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
  int previous_ = 0;  ///< What a layer reads unless it names its inputs.
  TranslatedGraph result_;
  std::multimap<const StoredArray*, std::string> owners_;
  std::set<std::string> shared_;  ///< The initializers that several layers have as a weight.
};

}  // namespace

TranslatedGraph translate_graph(const NodeGraph& graph) {
  const auto translate = [&](const std::set<std::string>& held) {
    DraftModel model = draft_model(graph, held);
    fuse(model);
    return Writer(graph, std::move(model)).write();
  };
  TranslatedGraph first = translate({});
  if (!graph.traced) return first;
  const std::set<std::string> held = unevenly_owned(first.origins);
  return held.empty() ? first : translate(held);
}

}  // namespace wafersim::operators
