#include "graph/import/operators/fusion.h"

#include <algorithm>
#include <functional>

#include "graph/import/operators/recognition.h"

namespace wafersim::operators {
namespace {

/// Short enough to read, and far from a formula's limits.
constexpr size_t kLongestMerged = 160;
constexpr size_t kMostMergedInputs = 8;

bool is_convolution(const Draft& draft) { return draft.type.find("conv") != std::string::npos; }
bool is_linear(const Draft& draft) { return draft.type == "dense" || is_convolution(draft); }

bool lacks(const Draft& draft, std::string_view key) {
  const Argument* given = draft.find(key);
  return given != nullptr && *given == Argument(false);
}

/// The shape that a layer's scale or bias has, if it runs along the last axes.
std::optional<Shape> shape_of_affine(const Draft& draft) {
  const Argument* axis = draft.find("axis");
  if (axis == nullptr) return Shape{draft.shape.back()};
  const auto* axes = std::get_if<Shape>(axis);
  if (axes == nullptr || axes->front() != -std::ssize(*axes)) return {};
  return Shape(draft.shape.end() - std::ssize(*axes), draft.shape.end());
}

/// The key that turns it on, and the weight's name.
using Slot = std::pair<std::string, std::string>;

std::optional<Slot> slot_for(const Formula& step, const Draft& layer) {
  if (layer.type == "batch_normalization") return {};
  const bool is_centred = layer.type == "layer_normalization";
  if (step.is("+") && lacks(layer, "use_bias") && !layer.find("activation"))
    return Slot{"use_bias", "bias"};
  if (step.is("+") && lacks(layer, "center")) return Slot{"center", "beta"};
  if (step.is("*") && lacks(layer, "scale") && layer.own.empty()) {
    return Slot{"scale", is_centred ? "gamma" : "scale"};
  }
  return {};
}

/// The name that layers have for what a formula computes of its one input.
std::optional<std::string> activation_in(const Draft& draft) {
  if (!draft.formula || draft.inputs.size() != 1 || !draft.own.empty()) return {};
  const Formula& formula = *draft.formula;
  const Formula plain =
      formula.substituted([](const std::string&) { return Formula{.variable = "a"}; });
  if (plain == formula_of("min(max(a, 0), 6)")) return "relu6";
  for (const char* name :
       {"relu", "sigmoid", "tanh", "softplus", "silu", "gelu", "gelu_approximate"}) {
    if (formula.is(name) && formula.arguments[0].is_variable()) return name;
  }
  return {};
}

/// A merged formula is named after the part that has weights, or else one that calls a function.
int interest_in(const Draft& draft) {
  if (std::ranges::any_of(draft.own, &Array::is_weight, &OwnArray::array)) return 2;
  const FormulaFunction* last = draft.formula->function;
  return last != nullptr && last->binding == Binding::call ? 1 : 0;
}

/// What follows from weights alone and ends in a weight is computed once, and not for each sample.
void compute_weights_once(Drafts& drafts) {
  std::vector<bool> is_needed(drafts.size());
  for (size_t layer = drafts.size(); layer-- > 0;) {
    Draft& draft = drafts[layer];
    for (const auto& [weight, source] : draft.computed) is_needed[source] = true;
    if (!is_needed[layer]) continue;
    for (const int input : draft.inputs) is_needed[input] = true;
    if (draft.inputs.empty()) draft.set("once", true);
  }
}

class Fuser {
 public:
  explicit Fuser(DraftModel& model) : model_(model), drafts_(model.drafts) {}

  void run() {
    for_each_layer([&](int layer) { recognize_normalization(drafts_, layer); });
    for_each_layer([&](int layer) { absorb_weight(layer); });
    for_each_layer([&](int layer) { absorb_padding(layer); });
    for_each_layer([&](int layer) { merge_formulas(layer); });
    for_each_layer([&](int layer) { name_formula(layer); });
    for_each_layer([&](int layer) { absorb_reshape(layer); });
    compute_weights_once(drafts_);
  }

 private:
  void for_each_layer(const std::function<void(int)>& visit) {
    readers_ = count_readers(drafts_, model_.outputs);
    for (int layer = 0; layer < std::ssize(drafts_); ++layer) {
      if (readers_[layer] > 0) visit(layer);
    }
  }

  /// A layer's only input, if nothing else reads that and it has the layer's shape and format.
  Draft* own_input(int layer) {
    const Draft& draft = drafts_[layer];
    if (draft.inputs.size() != 1 || readers_[draft.inputs[0]] != 1) return nullptr;
    Draft& input = drafts_[draft.inputs[0]];
    return input.shape == draft.shape && input.wide == draft.wide ? &input : nullptr;
  }

  /// The input, which now does the layer's work too, takes its place.
  void replace_by_input(int layer) {
    Draft joined = std::move(drafts_[drafts_[layer].inputs[0]]);
    joined.take_over(drafts_[layer]);
    drafts_[layer] = std::move(joined);
  }

  void absorb_weight(int layer) {
    const Draft& draft = drafts_[layer];
    Draft* input = own_input(layer);
    if (input == nullptr || !draft.formula || draft.own.size() != 1 ||
        !std::ranges::all_of(draft.formula->arguments, &Formula::is_variable)) {
      return;
    }
    const Array array = draft.own[0].array;
    const std::optional<Slot> slot = slot_for(*draft.formula, *input);
    const bool is_trained = input->own.empty() || input->own[0].array.is_weight();
    if (!slot || array.shape() != shape_of_affine(*input) || array.is_weight() != is_trained)
      return;
    input->remove(slot->first);
    input->own.push_back({slot->second, array});
    replace_by_input(layer);
  }

  void absorb_padding(int layer) {
    Draft& draft = drafts_[layer];
    if (!is_convolution(draft) || draft.type.ends_with("transpose") || draft.find("padding"))
      return;
    const Draft& input = drafts_[draft.inputs[0]];
    if (input.type != "zero_padding2d") return;
    draft.set("padding", *input.find("padding"));
    draft.inputs = input.inputs;
    draft.take_over(input);
  }

  /// Puts the formula of an input that nothing else reads in place of its variable, unless that
  /// would compute it twice.
  bool merge_input(int layer, int from) {
    Draft& draft = drafts_[layer];
    const Draft& input = drafts_[from];
    const std::string variable = variable_of(from).variable;
    if (!input.formula || readers_[from] != 1 || input.in_float32() != draft.in_float32() ||
        input.find("once") || element_count(input.shape) != element_count(draft.shape) ||
        std::ranges::count(draft.formula->variables(), variable) != 1 ||
        input.formula->text().size() + draft.formula->text().size() > kLongestMerged ||
        input.inputs.size() + draft.inputs.size() > kMostMergedInputs) {
      return false;
    }
    for (const int shared : input.inputs) {
      if (std::ranges::count(draft.inputs, shared) > 0) --readers_[shared];
    }
    if (interest_in(input) > interest_in(draft)) draft.name = input.name;
    draft.take_over(input);
    draft.own.insert(draft.own.end(), input.own.begin(), input.own.end());
    draft.set_formula(
        with_activation_recognized(draft.formula->substituted([&](const std::string& name) {
          return name == variable ? *input.formula : Formula{.variable = name};
        })));
    return true;
  }

  void merge_formulas(int layer) {
    Draft& draft = drafts_[layer];
    if (!draft.formula) return;
    draft.formula = with_activation_recognized(*draft.formula);
    const auto merges = [&](int input) { return merge_input(layer, input); };
    while (!activation_in(draft) || draft.formula->is("relu")) {
      if (!std::ranges::any_of(std::vector(draft.inputs), merges)) return;
    }
  }

  /// Turns a formula into one of Keras's layers, or into the activation of the layer before it.
  void name_formula(int layer) {
    Draft& draft = drafts_[layer];
    const auto has_shape = [&](int input) { return drafts_[input].shape == draft.shape; };
    if (!draft.formula || !std::ranges::any_of(draft.inputs, has_shape)) return;
    if (const std::optional<std::string> activation = activation_in(draft)) {
      Draft* input = own_input(layer);
      if (input != nullptr && is_linear(*input) && !input->find("activation")) {
        input->set("activation", *activation);
        return replace_by_input(layer);
      }
      draft.type = "activation";
      draft.set("activation", *activation);
    } else if (draft.inputs.size() == 2 && (draft.formula->is("+") || draft.formula->is("*")) &&
               std::ranges::all_of(draft.formula->arguments, &Formula::is_variable)) {
      draft.type = draft.formula->is("+") ? "add" : "multiply";
    }
    if (draft.type != "formula") draft.formula.reset();
  }

  /// A reduction need not keep its axes if a reshape then drops them.
  void absorb_reshape(int layer) {
    const Draft& draft = drafts_[layer];
    if (draft.type != "reshape" || readers_[draft.inputs[0]] != 1) return;
    Draft& input = drafts_[draft.inputs[0]];
    if (input.type != "reduce") return;
    const Argument& axis = *input.find("axis");
    const Shape axes = std::holds_alternative<Shape>(axis) ? std::get<Shape>(axis)
                                                           : Shape{std::get<int64_t>(axis)};
    Shape left = input.shape;
    for (const int64_t each : axes) left.erase(left.end() + each);
    if (left != draft.shape) return;
    input.remove("keepdims");
    input.shape = left;
    replace_by_input(layer);
  }

  DraftModel& model_;
  Drafts& drafts_;
  std::vector<int> readers_;
};

}  // namespace

void fuse(DraftModel& model) { Fuser(model).run(); }

}  // namespace wafersim::operators
