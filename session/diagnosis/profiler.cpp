#include "session/diagnosis/profiler.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace wafersim {
namespace {

/// For each tensor, whether it holds the very negative number that a softmax puts in place of a
/// hidden score. That is near the end of the range on purpose.
std::vector<bool> holders_of_hidden_scores(const UnfusedStep& step) {
  std::vector<bool> holds(step.as_run.tensors.size());
  for (int index = 0; index < std::ssize(step.roles); ++index) {
    const Primitive& op = step.as_run.primitives[index];
    const TensorId id = step.output_of(index);
    const auto function = function_of(op);
    if (function == Function::constant) {
      holds[id] = op.expression.steps.back().constant ==
                  -std::ldexp(1.0, step.as_run.tensors[id].format.max_exponent());
    } else if (function != Function::exp && function != Function::less) {
      holds[id] =
          std::ranges::any_of(op.inputs, [&](const Access& in) { return holds[in.tensor]; });
    }
  }
  return holds;
}

/// Indices, ids, draws and truths say nothing about a layer's range.
bool is_bookkeeping(const UnfusedStep& step, int index) {
  constexpr Function kFunctions[] = {Function::index, Function::random, Function::less,
                                     Function::equal, Function::not_finite};
  const Tensor& tensor = step.as_run.tensors[step.output_of(index)];
  return std::ranges::count(kFunctions, function_of(step.as_run.primitives[index])) > 0 ||
         tensor.shape.empty() || (tensor.lifetime == Lifetime::input && tensor.format == kFloat32);
}

void add_range(const Deviation& values, Format format, Profile& profile) {
  profile.largest_inside = std::max(profile.largest_inside, values.largest);
  profile.shadow_largest_inside = std::max(profile.shadow_largest_inside, values.reference_largest);
  if (const double largest = std::max(values.largest, values.reference_largest); largest > 0) {
    const double bits = std::log2(format.largest() / largest);
    profile.headroom_bits = std::min(bits, profile.headroom_bits.value_or(bits));
  }
}

}  // namespace

Profiler::Profiler(const UnfusedStep& step, const StepGraph& graph, const Precision& precision)
    : is_inside_(step.as_run.tensors.size()) {
  find_subjects(step, graph);
  const std::vector<bool> hidden = holders_of_hidden_scores(step);
  for (int index = 0; index < std::ssize(step.roles); ++index) {
    const TensorId id = step.output_of(index);
    const std::string& layer = step.as_run.layers[step.section_of(index).layer];
    // A wide sum of squares is in no danger, and would hide the values that are.
    const bool is_wide =
        step.as_run.tensors[id].format.bits() > precision.policy_of(layer).compute.bits();
    is_inside_[id] = !hidden[id] && !is_wide && !is_bookkeeping(step, index);
  }
}

void Profiler::find_subjects(const UnfusedStep& step, const StepGraph& graph) {
  std::vector<TensorId> outputs = graph.layer_outputs;
  if (graph.losses) outputs.push_back(*graph.losses);
  for (int layer = 0; layer < std::ssize(outputs); ++layer)
    subjects_.emplace(outputs[layer], layer);

  std::set<TensorId> handed_on;
  for (int index = 0; index < std::ssize(step.roles); ++index) {
    const MemoryKind made = step.as_run.tensors[step.output_of(index)].kind;
    for (const Access& input : step.as_run.primitives[index].inputs) {
      const Tensor& read = step.as_run.tensors[input.tensor];
      if (read.shape.empty() || step.roles[index].rounds_given) continue;
      const bool is_gradient = read.kind == MemoryKind::gradients &&
                               step.section_of(step.maker[input.tensor]) != step.section_of(index);
      const bool is_weight = read.kind == MemoryKind::weights && made == MemoryKind::activations;
      if (is_gradient || is_weight) handed_on.insert(input.tensor);
    }
  }
  for (const TensorId id : handed_on) subjects_.emplace(id, step.as_run.tensors[id].layer);
}

void Profiler::add(const OpTrace& trace, std::vector<PerQuantity<Profile>>& layers) const {
  const Tensor& tensor = trace.tensor();
  const Quantity quantity = quantity_of(tensor.kind);
  if (is_inside_[trace.id()])
    add_range(trace.deviation, tensor.format, layers[trace.op().layer][quantity]);

  const auto [first, last] = subjects_.equal_range(trace.id());
  for (auto subject = first; subject != last; ++subject) {
    const int layer = subject->second;
    const auto& [run, shadow, own] = trace.result();
    const SharedValues& local = layer == trace.op().layer ? own : run;
    Profile& profile = layers[layer][quantity];
    add_range(trace.deviation, tensor.format, profile);
    profile.error += trace.deviation;
    profile.inherited += Deviation::of(*local, *shadow);
    profile.added += Deviation::of(*run, *local);
    profile.exponents.add(*run);
    profile.shadow_exponents.add(*shadow);
  }
}

}  // namespace wafersim
