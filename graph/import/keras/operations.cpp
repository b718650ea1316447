#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "graph/formula/formula.h"
#include "graph/import/keras/call.h"

// What a model does to tensors outside any layer: Keras 3's operations, and TensorFlow's functions
// in Keras 2. Both count the batch among the axes.

namespace wafersim::keras {
namespace {

void flatten_numbers(const KerasJson& array, std::vector<float>& values) {
  if (!array.is_array()) return values.push_back(array.get<float>());
  for (const KerasJson& item : array) flatten_numbers(item, values);
}

/// Gathers the operands of a `formula` layer.
class FormulaOperands {
 public:
  /// Returns how the formula names it.
  std::string add(const KerasJson& operand) {
    if (Call::is_tensor(operand)) {
      inputs_.push_back(Call::tensors_in(operand).front());
      return input_letter(inputs_.size() - 1);
    }
    std::vector<float> values;
    flatten_numbers(operand, values);
    if (values.size() == 1)
      return fmt::format(fmt::runtime(values[0] < 0 ? "({})" : "{}"), values[0]);

    Shape shape;
    for (const KerasJson* part = &operand; part->is_array(); part = &part->at(0)) {
      if (!shape.empty() || part->size() > 1) shape.push_back(std::ssize(*part));
    }
    const std::string name = fmt::format("constant_{}", constants_.size() + 1);
    arguments_["constants"][name] = shape;
    constants_[name] = std::move(values);
    deepest_ = std::max(deepest_, shape.size());
    return name;
  }

  Id emit(Call& call, const std::string& formula) {
    const auto rank_of = [&](Id input) { return call.shape(input).size(); };
    const size_t rank = rank_of(inputs_.at(0));
    if (deepest_ > rank || std::ranges::count(inputs_, rank, rank_of) < std::ssize(inputs_)) {
      throw Untranslatable("that broadcasts along the batch");
    }
    if (!constants_.empty() && !call.around.has_weights) {
      call.note("constant arrays are zeros, for want of a file of weights");
    }
    arguments_["formula"] = formula;
    const auto is_whole = [&](Id input) { return call.network[input].arguments.contains("dtype"); };
    if (std::ranges::any_of(inputs_, is_whole)) arguments_["exact"] = true;
    const Id y = call.emit(arguments_, inputs_);
    call.network[y].constants = std::move(constants_);
    return y;
  }

 private:
  Tree arguments_{{"type", "formula"}, {"formula", ""}};
  std::vector<Id> inputs_;
  std::map<std::string, std::vector<float>> constants_;
  size_t deepest_ = 0;
};

const KerasJson& first_of(Call& call) {
  return call.take(0,
                   {"x", "x1", "a", "t", "tensor", "input", "input_tensor", "features", "logits"});
}

Id tensor_of(Call& call) { return Call::tensors_in(first_of(call)).at(0); }

/// `pattern` has `{0}` for the first operand, and so on.
Id elementwise(Call& call, std::string_view pattern) {
  FormulaOperands operands;
  const auto named = [&](std::string_view place, const KerasJson& operand) {
    return pattern.find(place) == std::string_view::npos ? "" : operands.add(operand);
  };
  const std::string first = named("{0}", first_of(call));
  const std::string second = named("{1}", call.take(1, {"y", "x2", "x_min", "clip_value_min"}));
  const std::string third = named("{2}", call.take(2, {"x_max", "clip_value_max"}));
  return operands.emit(call, fmt::format(fmt::runtime(pattern), first, second, third));
}

Id rounded(Call& call, std::string_view /*unused*/) {
  const KerasJson& decimals = call.take({"decimals"});
  if (!decimals.is_null() && decimals != 0) throw Untranslatable("to decimals");
  return elementwise(call, "round({0})");
}

Id activation(Call& call, std::string_view name) {
  std::string chosen(name);
  if (name == "gelu" && call.take({"approximate"}) == true) chosen = "gelu_approximate";
  if (name == "silu" && call.take({"beta"}) != 1 && !call.take({"beta"}).is_null()) {
    throw Untranslatable("with beta");
  }
  return call.emit({{"type", "activation"}, {"activation", chosen}}, {tensor_of(call)});
}

Id leaky(Call& call, std::string_view /*unused*/) {
  const KerasJson& slope = call.take(1, {"negative_slope", "alpha"});
  return call.emit(
      {{"type", "leaky_re_lu"}, {"negative_slope", slope.is_null() ? Tree(0.2) : tidied(slope)}},
      {tensor_of(call)});
}

/// The operations that follow work in the new format. The model's own inputs are not rounded yet.
Id cast_to_float(Call& call, const std::string& dtype) {
  const Id x = tensor_of(call);
  const std::string policy = dtype.ends_with("float16") ? "mixed_" + dtype : "float32";
  const Network::Node& given = call.network[x];
  if (given.is_input || given.lacks_axes || given.policy == policy || given.policy == dtype)
    return x;
  const Id y = call.emit({{"type", "identity"}}, {x});
  call.network[y].policy = policy;
  return y;
}

Id cast(Call& call, std::string_view /*unused*/) {
  const std::string dtype = call.take(1, {"dtype"});
  if (dtype.find("float") != std::string::npos) return cast_to_float(call, dtype);
  return call.emit(
      {{"type", "formula"}, {"formula", dtype == "bool" ? "a != 0" : "trunc(a)"}, {"exact", true}},
      {tensor_of(call)});
}

/// A layer that takes Keras's `axis`, which is by default the last.
Id along_axis(Call& call, std::string_view type) {
  const KerasJson& tensors = call.take(0, {"x", "xs", "values", "logits"});
  const KerasJson& axis = call.take(1, {"axis"});
  // TensorFlow's softmax takes no axis for the last one, and Keras 3's for all of them.
  if (axis.is_null() && (type == "concatenate" || call.around.major_version >= 3)) {
    throw Untranslatable("along the batch");
  }
  return call.emit({{"type", type}, {"axis", axis.is_null() ? Tree(-1) : tidied(axis)}},
                   Call::tensors_in(tensors));
}

Id reduction(Call& call, std::string_view function) {
  const Id x = tensor_of(call);
  const KerasJson& axis = call.take(1, {"axis"});
  if (axis.is_null()) throw Untranslatable("over the batch");
  Tree arguments{{"type", "reduce"}, {"function", function}, {"axis", tidied(axis)}};
  if (call.take({"keepdims"}) == true) {
    arguments["keepdims"] = true;
  } else if (axis.size() >= call.shape(x).size()) {
    throw Untranslatable("that leaves a sample no axis");
  }
  return call.emit(arguments, {x});
}

Id reshaped(Call& call, Id x, const Tree& sample) {
  return call.emit({{"type", "reshape"}, {"target_shape", sample}}, {x});
}

Id reshape(Call& call, std::string_view /*unused*/) {
  const Id x = tensor_of(call);
  Tree shape = tidied(call.take(1, {"newshape", "shape"}));
  // The first size is the batch's: -1, or a tensor that holds it.
  if (!shape.is_array() || shape.empty()) throw Untranslatable("to a computed shape");
  shape.erase(0);
  return reshaped(call, x, shape);
}

/// The place among a sample's axes.
int64_t sample_axis(const KerasJson& axis, size_t sample_rank) {
  const auto rank = static_cast<int64_t>(sample_rank);
  const int64_t place = whole_in(axis) + (axis < 0 ? rank : -1);
  if (place < 0 || place >= rank) throw Untranslatable("at the batch's axis");
  return place;
}

Id expand_dims(Call& call, std::string_view /*unused*/) {
  const Id x = tensor_of(call);
  Shape shape = call.shape(x);
  shape.insert(shape.begin() + sample_axis(call.take(1, {"axis"}), shape.size() + 1), 1);
  return reshaped(call, x, shape);
}

Id squeeze(Call& call, std::string_view /*unused*/) {
  const Id x = tensor_of(call);
  Shape shape = call.shape(x);
  const KerasJson& axes = call.take(1, {"axis"});
  for (const KerasJson& axis : axes) shape[sample_axis(axis, shape.size())] = 0;
  std::erase(shape, axes.is_null() ? 1 : 0);
  return reshaped(call, x, shape);
}

Id transpose(Call& call, std::string_view /*unused*/) {
  const Id x = tensor_of(call);
  const KerasJson& order = call.take(1, {"axes", "perm"});
  if (!order.is_array() || order.at(0) != 0) throw Untranslatable("that moves the batch");
  Tree dims = Tree::array();
  for (size_t i = 1; i < order.size(); ++i)
    dims.push_back(sample_axis(order[i], order.size() - 1) + 1);
  return call.emit({{"type", "permute"}, {"dims", dims}}, {x});
}

Id matmul(Call& call, std::string_view /*unused*/) {
  const std::vector<Id> factors = Call::tensors_in({first_of(call), call.take(1, {"x2", "b"})});
  if (factors.size() != 2) throw Untranslatable("with a constant");
  const size_t rank = call.shape(factors[0]).size();
  if (rank < 2) throw Untranslatable("over the batch");
  const std::string outer = std::string("abcd").substr(0, rank - 2);
  const std::string equation =
      fmt::format("{0}{1},{0}{2}->{0}mn", outer, call.take({"transpose_a"}) == true ? "km" : "mk",
                  call.take({"transpose_b"}) == true ? "nk" : "kn");
  return call.emit({{"type", "einsum"}, {"equation", equation}}, factors);
}

/// Python's subscripts, with an item for each axis of the input and each new axis.
KerasJson spelt_out(KerasJson key, size_t sample_rank) {
  if (!key.is_array()) key = KerasJson::array({key});
  if (std::ranges::count(key, "...") == 0) key.push_back("...");
  const auto named = std::ssize(key) - 1 - std::ranges::count(key, nullptr);
  const auto elided = static_cast<int64_t>(sample_rank) + 1 - named;
  if (elided < 0 || !Call::tensors_in(key).empty()) throw Untranslatable("by a tensor");
  key.insert(key.erase(std::ranges::find(key, "...")), elided, KerasJson::object());
  return key;
}

bool takes_all(const KerasJson& item) {
  return item.is_object() && std::ranges::all_of(item, &KerasJson::is_null);
}

Tree slice_of(const KerasJson& item, size_t axis, int64_t extent) {
  Tree slice{{"type", "slice"}, {"axis", axis}};
  if (item.is_number()) {
    slice["start"] = item;
    if (item != -1) slice["stop"] = whole_in(item) + 1;
    return slice;
  }
  for (const auto& [key, bound] : item.items()) {
    const bool passes_start =
        key == "stop" && bound < -extent && field(item, "step").is_number() && item["step"] < 0;
    if (!bound.is_null() && !passes_start)
      slice[key] = std::clamp(whole_in(bound), -extent, extent);
  }
  return slice;
}

Id subscript(Call& call, std::string_view /*unused*/) {
  Id x = tensor_of(call);
  const KerasJson key = spelt_out(call.take(1, {"key", "slice_spec"}), call.shape(x).size());
  if (!takes_all(key.at(0))) throw Untranslatable("of the batch");
  Shape shape;
  for (size_t axis = 0; const KerasJson& item : key | std::views::drop(1)) {
    if (item.is_null()) {
      shape.push_back(1);
      continue;
    }
    const int64_t extent = call.shape(x).at(axis++);
    if (!takes_all(item)) x = call.emit_part("slice", slice_of(item, axis, extent), {x});
    if (!item.is_number()) shape.push_back(call.shape(x)[axis - 1]);
  }
  return shape == call.shape(x) ? x : reshaped(call, x, shape);
}

/// Keras 3 gives the places of the cuts, and TensorFlow the sizes of the parts, or both a count.
std::vector<Id> split(Call& call) {
  constexpr int64_t kMostParts = 1024;
  const Id x = Call::tensors_in(call.take(0, {"x", "value"})).at(0);
  const KerasJson& given = call.take(1, {"indices_or_sections", "num_or_size_splits"});
  const int64_t axis = sample_axis(call.take(2, {"axis"}), call.shape(x).size());
  const int64_t extent = call.shape(x)[axis];
  const int64_t count = given.is_array() ? std::ssize(given) : whole_in(given);
  if (count < 1) throw Untranslatable("into no parts");
  if (count > kMostParts)
    throw Untranslatable("into over " + std::to_string(kMostParts) + " parts");

  Shape bounds{0};
  for (int64_t part = 0; part < count; ++part) {
    const int64_t number = given.is_array() ? whole_in(given[part]) : extent / count;
    const bool is_cut = given.is_array() && call.around.major_version >= 3;
    if (number < 0) throw Untranslatable("with a negative size");
    bounds.push_back(is_cut ? number : bounds.back() + number);
  }
  if (bounds.back() != extent) bounds.push_back(extent);
  std::vector<Id> parts;
  for (size_t i = 1; i < bounds.size(); ++i) {
    parts.push_back(call.emit(
        {{"type", "slice"}, {"axis", axis + 1}, {"start", bounds[i - 1]}, {"stop", bounds[i]}},
        {x}));
  }
  return parts;
}

struct Operation {
  /// Keras 3's classes in snake case, and the last words of TensorFlow's functions.
  std::vector<std::string_view> names;
  Id (*emit)(Call& call, std::string_view detail);
  std::string_view detail = names.front();
};

const Operation kOperations[] = {
    {{"add"}, elementwise, "{0} + {1}"},
    {{"subtract"}, elementwise, "{0} - {1}"},
    {{"multiply", "logical_and"}, elementwise, "{0} * {1}"},
    {{"divide", "true_divide", "truediv"}, elementwise, "{0} / {1}"},
    {{"maximum", "logical_or"}, elementwise, "max({0}, {1})"},
    {{"minimum"}, elementwise, "min({0}, {1})"},
    {{"power", "pow"}, elementwise, "pow({0}, {1})"},
    {{"clip", "clip_by_value"}, elementwise, "min(max({0}, {1}), {2})"},
    {{"equal", "eq"}, elementwise, "{0} == {1}"},
    {{"not_equal", "ne"}, elementwise, "{0} != {1}"},
    {{"less"}, elementwise, "{0} < {1}"},
    {{"greater"}, elementwise, "{0} > {1}"},
    {{"less_equal"}, elementwise, "{0} <= {1}"},
    {{"greater_equal"}, elementwise, "{0} >= {1}"},
    {{"floor_divide", "floordiv", "floor_div"}, elementwise, "floor({0} / {1})"},
    {{"mod", "floormod"}, elementwise, "{0} - floor({0} / {1}) * {1}"},
    {{"round"}, rounded},
    {{"floor"}, elementwise, "floor({0})"},
    {{"ceil"}, elementwise, "ceil({0})"},
    {{"sign"}, elementwise, "sign({0})"},
    {{"erf"}, elementwise, "erf({0})"},
    {{"log1p"}, elementwise, "log1p({0})"},
    {{"negative"}, elementwise, "-{0}"},
    {{"square"}, elementwise, "{0} * {0}"},
    {{"absolute", "abs"}, elementwise, "abs({0})"},
    {{"sqrt"}, elementwise, "sqrt({0})"},
    {{"rsqrt"}, elementwise, "1 / sqrt({0})"},
    {{"exp"}, elementwise, "exp({0})"},
    {{"log"}, elementwise, "log({0})"},
    {{"sin"}, elementwise, "sin({0})"},
    {{"cos"}, elementwise, "cos({0})"},
    {{"stop_gradient"}, elementwise, "stop_gradient({0})"},
    {{"cast"}, cast},

    {{"relu"}, activation},
    {{"relu6"}, activation},
    {{"sigmoid"}, activation},
    {{"tanh"}, activation},
    {{"gelu"}, activation},
    {{"silu", "swish"}, activation},
    {{"softplus"}, activation},
    {{"hard_sigmoid"}, activation},
    {{"hard_silu"}, activation},
    {{"leaky_relu"}, leaky},
    {{"softmax"}, along_axis},

    {{"sum", "reduce_sum"}, reduction},
    {{"mean", "reduce_mean"}, reduction},
    {{"max", "reduce_max"}, reduction},
    {{"min", "reduce_min"}, reduction},
    {{"matmul"}, matmul},

    {{"concatenate", "concat"}, along_axis},
    {{"reshape"}, reshape},
    {{"expand_dims"}, expand_dims},
    {{"squeeze"}, squeeze},
    {{"transpose"}, transpose},
    {{"get_item", "getitem"}, subscript},
};

}  // namespace

std::vector<Id> translate_operation(Call& call) {
  const KerasJson& function = call.take({"function"});
  const std::string path = function.is_string() ? function.get<std::string>() : "";
  const std::string name =
      path.empty() ? snake_case(call.layer.class_name) : path.substr(path.rfind('.') + 1);
  if (name == "split") return split(call);
  const auto found = std::ranges::find_if(
      kOperations, [&](const Operation& row) { return std::ranges::count(row.names, name) > 0; });
  if (found == std::end(kOperations)) {
    if (!path.empty()) throw Untranslatable("tf." + path);
    // A few layers, such as SpatialDropout2D, save themselves as an operation does.
    call.layer.kind = KerasLayer::Kind::layer;
    return {translate_layer(call)};
  }
  const Id y = found->emit(call, found->detail);
  call.finish();
  return {y};
}

}  // namespace wafersim::keras
