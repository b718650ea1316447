#include <algorithm>
#include <optional>

#include "graph/import/keras/layer_classes.h"

// The layers that make or heed a mask. Keras passes one from layer to layer by itself.

namespace wafersim::keras {
namespace {

/// What Keras would hide from a layer that heeds masks.
std::optional<Id> mask_of(Call& call, Id input, Call::Names names) {
  const std::vector<Id> given = Call::tensors_in(call.take(names));
  if (given.size() == 1) return given.front();
  const std::set<Id> masks = call.network[input].masks;
  if (masks.empty() && given.empty()) return std::nullopt;
  if (masks.size() != 1) throw Untranslatable("with several masks");
  return call.emit_part("mask", {{"type", "formula"}, {"formula", "a != 0"}, {"exact", true}},
                        {*masks.begin()});
}

void refuse_masks(Call& call, const std::vector<Id>& inputs) {
  for (const Id input : inputs) {
    if (mask_of(call, input, {"mask", "query_mask", "value_mask", "key_mask"})) {
      throw Untranslatable("with a mask, as from mask_zero");
    }
  }
}

}  // namespace

void pass_masks_on(Call& call, Id result) {
  const std::vector<Id> inputs = call.inputs();
  std::set<Id> masks;
  for (const Id input : inputs) masks.merge(std::set(call.network[input].masks));
  if (masks.empty()) return;
  // Versions of Keras differ on what becomes of a mask that only some inputs have.
  const auto has_others = [&](Id input) { return call.network[input].masks != masks; };
  if (std::ranges::any_of(inputs, has_others)) masks.insert(result);
  call.network[result].masks = masks;
}

Id unmasked(Call& call, Tree& arguments) {
  refuse_masks(call, call.inputs());
  return plain(call, arguments);
}

Id embedding(Call& call, Tree& arguments) {
  call.take({"input_length", "sparse"});
  const Id y = plain(call, arguments);
  if (call.network[call.input()].lacks_axes)
    return call.emit_part("entry", {{"type", "flatten"}}, {y});
  if (call.take({"mask_zero"}) == true) call.network[y].masks = {call.input()};
  return y;
}

Id mean_of_steps(Call& call, Tree& arguments) {
  const std::optional<Id> mask = mask_of(call, call.input(), {"mask"});
  if (!mask) return spatial(call, arguments);
  if (arguments.contains("keepdims")) throw Untranslatable("with both a mask and keepdims");
  call.take({"data_format"});
  const Id sum =
      call.emit_part("sum", {{"type", "einsum"}, {"equation", "td,t->d"}}, {call.input(), *mask});
  const Id count = call.emit_part("count", {{"type", "reduce"}, {"function", "sum"}}, {*mask});
  return call.emit({{"type", "formula"}, {"formula", "a / b"}}, {sum, count});
}

Id attention_of_heads(Call& call, Tree& arguments) {
  call.take({"return_attention_scores", "query_shape", "key_shape", "value_shape",
             "flash_attention", "softmax_robust_masking"});
  const KerasJson& axes = call.take({"attention_axes"});
  if (!axes.is_null() && axes != 1 && axes != KerasJson{1}) throw Untranslatable("over other axes");
  std::vector<Id> inputs =
      Call::tensors_in({call.take(0, {"query"}), call.take(1, {"value"}), call.take(2, {"key"})});
  refuse_masks(call, inputs);
  while (inputs.size() > 1 && inputs.back() == inputs.end()[-2]) inputs.pop_back();
  if (arguments.value("value_dim", Tree()) == arguments.value("key_dim", Tree())) {
    arguments.erase("value_dim");
  }
  if (call.in_inference()) arguments.erase("dropout");

  const KerasJson& mask = call.take({"attention_mask"});
  if (mask.is_null()) return call.emit(arguments, inputs);
  if (!Call::is_tensor(mask)) throw Untranslatable("with a constant mask");
  inputs.push_back(Call::tensors_in(mask).front());
  if (const Shape shape = call.shape(inputs.back()); element_count(shape) == shape.back()) {
    inputs.back() = call.emit_part("mask", {{"type", "flatten"}}, {inputs.back()});
  }
  arguments["use_attention_mask"] = true;
  return call.emit(arguments, inputs);
}

}  // namespace wafersim::keras
