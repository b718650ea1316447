#include "mapping/recompute.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace wafersim {
namespace {

/// A tensor that waits through more products than this is a long skip or a mask. It is kept, and
/// the cuts take no notice of it.
constexpr int kLongestWait = 12;
/// A last stretch that is this many times smaller than the one before it becomes part of that one.
constexpr int64_t kNegligibleTail = 4;

constexpr int kNever = -1;

/// A tensor's life, in numbers of primitives.
struct Life {
  int written = kNever;
  int last_forward_read = kNever;
  bool read_backward = false;
};

/// A place after a primitive where the forward pass could be cut.
struct Narrows {
  int after = 0;
  int64_t width = 0;  ///< The bytes that the rest of the forward pass needs.
  int64_t saved = 0;  ///< The bytes that have been made for the backward pass so far.
};

/// Decides which tensors the backward pass does not find in memory.
class Checkpoints {
 public:
  Checkpoints(const Dataflow& dataflow, int backward, Recomputation how)
      : dataflow_(dataflow),
        backward_(backward),
        lives_(dataflow.tensors.size()),
        discarded_(dataflow.tensors.size()) {
    trace_lives();
    find_candidates();
    const std::vector<Narrows> cuts = choose_cuts(how.stretches);
    keep_what_crosses(cuts);
    keep_products_after(cuts[ceil_div((std::ssize(cuts) - 1) * how.percent, 100)].after);
  }

  bool discards(TensorId tensor) const { return discarded_[tensor]; }
  const Life& life_of(TensorId tensor) const { return lives_[tensor]; }

 private:
  void trace_lives() {
    for (int index = 0; index < std::ssize(dataflow_.primitives); ++index) {
      const Primitive& primitive = dataflow_.primitives[index];
      for (const Access& input : primitive.inputs) {
        Life& life = lives_[input.tensor];
        if (index < backward_) life.last_forward_read = index;
        life.read_backward |= index >= backward_;
        if (dataflow_.tensors[input.tensor].batched) last_batched_read_ = index;
      }
      for (const Access& output : primitive.outputs) lives_[output.tensor].written = index;
    }
  }

  void find_candidates() {
    std::vector<int> products_before{0};
    for (const Primitive& primitive : dataflow_.primitives) {
      products_before.push_back(products_before.back() +
                                (primitive.kind == Primitive::Kind::contract));
    }
    for (int index = 0; index < backward_; ++index) {
      const Primitive& primitive = dataflow_.primitives[index];
      // A variable, such as a moving mean, may have changed by the time of a repeat.
      const bool repeatable = std::ranges::none_of(primitive.inputs, [&](const Access& input) {
        const int written = lives_[input.tensor].written;
        return written >= index && written < last_batched_read_;
      });
      for (const Access& output : primitive.outputs) {
        const Tensor& tensor = dataflow_.tensors[output.tensor];
        const int last = std::max(index, lives_[output.tensor].last_forward_read);
        discarded_[output.tensor] = repeatable && tensor.batched &&
                                    tensor.lifetime == Lifetime::temporary &&
                                    products_before[last] - products_before[index] <= kLongestWait;
      }
    }
  }

  /// Leaves out each place where all that was alive at an earlier one still is, because the earlier
  /// one keeps less. That is the inside of every residual block. The last entry is the end.
  std::vector<Narrows> find_narrows() const {
    std::vector<Narrows> narrows;
    std::map<int, int64_t> alive;  // Bytes, by their last reader.
    Narrows here;
    int covered_until = 0;
    for (; here.after < backward_; ++here.after) {
      if (const auto ended = alive.extract(here.after)) here.width -= ended.mapped();
      for (const Access& output : dataflow_.primitives[here.after].outputs) {
        if (!discarded_[output.tensor]) continue;
        const Life& life = lives_[output.tensor];
        const int64_t bytes = dataflow_.tensors[output.tensor].bytes();
        if (life.read_backward) here.saved += bytes;
        if (life.last_forward_read == kNever) continue;
        alive[life.last_forward_read] += bytes;
        here.width += bytes;
      }
      if (here.after >= covered_until) narrows.push_back(here);
      if (!alive.empty()) covered_until = std::max(covered_until, alive.begin()->first);
    }
    narrows.push_back(here);
    return narrows;
  }

  /// The first is the start of the pass.
  std::vector<Narrows> choose_cuts(Stretches stretches) const {
    const std::vector<Narrows> narrows = find_narrows();
    std::vector<Narrows> cuts{{.after = kNever}};
    for (size_t i = 0; i + 1 < narrows.size(); ++i) {
      const int64_t spared = narrows[i].saved - cuts.back().saved;
      if (spared > 0 && spared >= static_cast<int64_t>(stretches) * narrows[i].width &&
          narrows[i].width <= narrows[i + 1].width) {
        cuts.push_back(narrows[i]);
      }
    }
    // The last stretch is not repeated, since the backward pass starts with it.
    while (cuts.size() > 1 && kNegligibleTail * (narrows.back().saved - cuts.back().saved) <
                                  cuts.back().saved - cuts[cuts.size() - 2].saved) {
      cuts.pop_back();
    }
    return cuts;
  }

  void keep_what_crosses(const std::vector<Narrows>& cuts) {
    auto next_cut = cuts.begin();
    for (int index = 0; index < backward_; ++index) {
      if (next_cut != cuts.end() && next_cut->after < index) ++next_cut;
      for (const Access& output : dataflow_.primitives[index].outputs) {
        if (next_cut == cuts.end() || lives_[output.tensor].last_forward_read > next_cut->after) {
          discarded_[output.tensor] = false;
        }
      }
    }
  }

  void keep_products_after(int last_repeated) {
    const auto is_weight = [&](const Access& in) { return !dataflow_.tensors[in.tensor].batched; };
    for (int index = last_repeated + 1; index < backward_; ++index) {
      const Primitive& primitive = dataflow_.primitives[index];
      if (primitive.kind != Primitive::Kind::map &&
          std::ranges::any_of(primitive.inputs, is_weight))
        discarded_[primitive.outputs[0].tensor] = false;
    }
  }

  const Dataflow& dataflow_;
  int backward_;
  int last_batched_read_ = kNever;
  std::vector<Life> lives_;
  std::vector<bool> discarded_;
};

/// Leaves a primitive the outputs for which `wanted(tensor)` holds, unless there are none.
template <typename Wanted>
void keep_outputs(Primitive& primitive, Wanted wanted) {
  if (std::ranges::none_of(primitive.outputs, wanted, &Access::tensor)) return;
  for (auto i = std::ssize(primitive.outputs) - 1; i >= 0; --i) {
    if (wanted(primitive.outputs[i].tensor)) continue;
    primitive.outputs.erase(primitive.outputs.begin() + i);
    primitive.expression.results.erase(primitive.expression.results.begin() + i);
  }
}

/// Removes the steps and inputs of a map on which no output depends.
void prune(Primitive& map) {
  std::vector<Step> steps = std::exchange(map.expression.steps, {});
  const std::vector<Access> inputs = std::exchange(map.inputs, {});
  const auto arguments_of = [](Step& step) {
    return step.arguments | std::views::take(argument_count(step.function));
  };
  std::vector<bool> used(steps.size());
  for (const int result : map.expression.results) used[result] = true;
  for (size_t step = steps.size(); step-- > 0;) {
    if (!used[step]) continue;
    for (const int argument : arguments_of(steps[step])) used[argument] = true;
  }

  std::vector<int> numbers(steps.size());
  for (size_t old = 0; old < steps.size(); ++old) {
    if (!used[old]) continue;
    numbers[old] = static_cast<int>(map.expression.steps.size());
    Step& step = map.expression.steps.emplace_back(steps[old]);
    for (int& argument : arguments_of(step)) argument = numbers[argument];
    if (step.function != Function::input) continue;
    map.inputs.push_back(inputs[step.parameter]);
    step.parameter = static_cast<int>(map.inputs.size()) - 1;
  }
  for (int& result : map.expression.results) result = numbers[result];
}

class Rewriter {
 public:
  Rewriter(const Dataflow& dataflow, int backward, Recomputation how)
      : source_(dataflow),
        backward_(backward),
        checkpoints_(dataflow, backward, how),
        result_{dataflow.layers, dataflow.tensors},
        repeats_(backward),
        scheduled_(backward),
        copies_(dataflow.tensors.size(), kNever) {}

  Dataflow build() && {
    plan_repeats();
    for (int index = 0; index < backward_; ++index) {
      keep_outputs(result_.primitives.emplace_back(source_.primitives[index]), [&](TensorId id) {
        return !checkpoints_.discards(id) || checkpoints_.life_of(id).last_forward_read != kNever;
      });
    }
    for (const Primitive& primitive : source_.primitives | std::views::drop(backward_)) {
      for (const int index : missing_repeats(primitive)) append_repeat(std::move(repeats_[index]));
      append(primitive);
    }
    return std::move(result_);
  }

 private:
  /// Cuts each forward primitive down to what the backward pass needs again.
  void plan_repeats() {
    std::vector<bool> read_by_repeat(source_.tensors.size());
    const auto needed = [&](TensorId id) {
      return checkpoints_.discards(id) &&
             (checkpoints_.life_of(id).read_backward || read_by_repeat[id]);
    };
    for (int index = backward_ - 1; index >= 0; --index) {
      if (std::ranges::none_of(source_.primitives[index].outputs, needed, &Access::tensor))
        continue;
      Primitive& repeat = repeats_[index] = source_.primitives[index];
      repeat.is_repeat = true;
      keep_outputs(repeat, needed);
      if (repeat.kind == Primitive::Kind::map) prune(repeat);
      for (const Access& input : repeat.inputs) read_by_repeat[input.tensor] = true;
    }
  }

  /// The repeats that must still run before a primitive, in order.
  std::vector<int> missing_repeats(const Primitive& reader) {
    std::vector<int> missing;
    const auto add_writers = [&](const Primitive& primitive) {
      for (const Access& input : primitive.inputs) {
        const int writer = checkpoints_.life_of(input.tensor).written;
        if (!checkpoints_.discards(input.tensor) || scheduled_[writer]) continue;
        scheduled_[writer] = true;
        missing.push_back(writer);
      }
    };
    add_writers(reader);
    for (size_t done = 0; done < missing.size();) add_writers(repeats_[missing[done++]]);
    std::ranges::sort(missing);
    return missing;
  }

  void append_repeat(Primitive repeat) {
    for (Access& output : repeat.outputs) {
      result_.tensors.push_back(source_.tensors[output.tensor]);
      output.tensor = copies_[output.tensor] = static_cast<TensorId>(result_.tensors.size()) - 1;
    }
    append(std::move(repeat));
  }

  void append(Primitive primitive) {
    for (Access& input : primitive.inputs) {
      if (copies_[input.tensor] != kNever) input.tensor = copies_[input.tensor];
    }
    result_.primitives.push_back(std::move(primitive));
  }

  const Dataflow& source_;
  int backward_;
  Checkpoints checkpoints_;
  Dataflow result_;
  std::vector<Primitive> repeats_;  ///< Of the forward primitives, still with their tensors.
  std::vector<bool> scheduled_;
  std::vector<TensorId> copies_;
};

}  // namespace

Dataflow with_recomputation(const Dataflow& dataflow, Recomputation how) {
  const auto backward = std::ranges::find_if(dataflow.primitives, [&](const Primitive& primitive) {
    return std::ranges::any_of(primitive.outputs, [&](const Access& output) {
      return dataflow.tensors[output.tensor].kind == MemoryKind::gradients;
    });
  });
  if (backward == dataflow.primitives.end()) return dataflow;
  return Rewriter(dataflow, static_cast<int>(backward - dataflow.primitives.begin()), how).build();
}

}  // namespace wafersim
