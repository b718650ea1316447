#include "sim/values/values_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/error.h"
#include "sim/status_flag.h"
#include "sim/values/late_rounding.h"
#include "sim/values/operation.h"
#include "sim/values/temporaries.h"

namespace wafersim {
namespace {

class Move final : public Operation {
 public:
  explicit Move(const Primitive& primitive) : primitive_(primitive) {}

  NumericCounts run(const StepContext& context) override {
    std::copy_n(context.tensors[primitive_.inputs[0].tensor], element_count(primitive_.space),
                context.tensors[primitive_.outputs[0].tensor]);
    return {};
  }

 private:
  const Primitive& primitive_;
};

std::unique_ptr<Operation> plan(const Dataflow& dataflow, const Primitive& primitive) {
  switch (primitive.kind) {
    case Primitive::Kind::contract:
      return plan_sum(
          dataflow, primitive,
          primitive.performed.empty() && dataflow.tensors[primitive.outputs[0].tensor].mask.empty()
              ? plan_contraction
              : plan_sparse_product);
    case Primitive::Kind::map: return plan_map(dataflow, primitive);
    case Primitive::Kind::reduce: return plan_sum(dataflow, primitive, plan_reduction);
    case Primitive::Kind::move: return std::make_unique<Move>(primitive);
    case Primitive::Kind::lookup: return plan_sum(dataflow, primitive, plan_lookup);
  }
  throw InternalError("a primitive is of no known kind");
}

NumericCounts round_input(ThreadPool& pool, Format format, std::span<float> values) {
  if (format == kFloat32) return {};
  SharedTotal<NumericCounts> total;
  for_each_range(pool, std::ssize(values), 2, [&](int64_t first, int64_t count) {
    total.add(round_in_place(format, values.subspan(first, count)).counts);
  });
  return total.value();
}

}  // namespace

/// Plans and memory are made on first use, so an engine that never runs costs next to nothing.
struct ValuesEngine::State {
  State(const Dataflow& source, int threads)
      : dataflow(source),
        pool(threads),
        operations(source.primitives.size()),
        tensors(source.tensors.size()) {}

  void round_if_input(TensorId id, TensorValues& values, StepCounts& counts) {
    const Tensor& tensor = dataflow.tensors[id];
    if (tensor.lifetime != Lifetime::input) return;
    counts.add(tensor.layer, tensor.kind, round_input(pool, tensor.format, values.at(id)));
  }

  void run_and_count(size_t index, TensorValues& values, const Temporaries* own, RandomKey key,
                     StepCounts& counts) {
    const Primitive& primitive = dataflow.primitives[index];
    set_status_flag(dataflow, primitive, counts.first.has_value(), values);
    const NumericCounts faults = run(index, values, own, key);
    if (primitive.is_repeat) return;
    counts.add(primitive.layer, dataflow.tensors[primitive.outputs.back().tensor].kind, faults);
  }

  /// Runs a primitive on `values`, except for the tensors that `own` has memory for.
  NumericCounts run(size_t index, TensorValues& values, const Temporaries* own, RandomKey key) {
    const Primitive& primitive = dataflow.primitives[index];
    const auto bind = [&](TensorId id, bool written) {
      tensors[id] = own ? own->memory_of(id) : nullptr;
      if (tensors[id]) return;
      const Tensor& tensor = dataflow.tensors[id];
      const int64_t size = element_count(tensor.shape);
      if (written) values[id].resize(size);
      if (std::ssize(values[id]) != size) {
        throw InternalError(
            fmt::format("{} has {} values, not {}", tensor.name, values[id].size(), size));
      }
      tensors[id] = values[id].data();
    };
    ensure(values.size() == tensors.size(), "there is an entry for each tensor");
    for (const Access& input : primitive.inputs) bind(input.tensor, false);
    for (const Access& output : primitive.outputs) bind(output.tensor, true);
    return run_bound(index, key);
  }

  /// Runs a primitive on the memory that `tensors` points to.
  NumericCounts run_bound(size_t index, RandomKey key) {
    const Primitive& primitive = dataflow.primitives[index];
    if (!operations[index]) operations[index] = plan(dataflow, primitive);
    const NumericCounts counts =
        operations[index]->run({tensors, key, pool, scratch, padded_inputs});
    // A product masks its totals before it rounds them, so as not to count their faults.
    if (primitive.kind == Primitive::Kind::contract) return counts;
    for (const Access& output : primitive.outputs) {
      const Tensor& made = dataflow.tensors[output.tensor];
      made.mask.apply(made.shape, {tensors[output.tensor], size_t(element_count(made.shape))});
    }
    return counts;
  }

  const Dataflow& dataflow;
  ThreadPool pool;
  std::vector<std::unique_ptr<Operation>> operations;
  std::vector<float*> tensors;
  std::optional<Temporaries> temporaries;
  AlignedFloats scratch;
  std::vector<AlignedFloats> padded_inputs;
};

ValuesEngine::ValuesEngine(const Dataflow& dataflow, int threads)
    : state_(std::make_unique<State>(dataflow, threads)) {}

ValuesEngine::~ValuesEngine() = default;

StepCounts ValuesEngine::run(TensorValues& values, RandomKey key) {
  const Dataflow& dataflow = state_->dataflow;
  if (!state_->temporaries) state_->temporaries.emplace(dataflow);

  StepCounts counts{std::vector<LayerCounts>(dataflow.layers.size())};
  for (TensorId id = 0; id < std::ssize(dataflow.tensors); ++id) {
    state_->round_if_input(id, values, counts);
  }
  for (size_t index = 0; index < dataflow.primitives.size(); ++index) {
    state_->run_and_count(index, values, &*state_->temporaries, key, counts);
  }
  return counts;
}

void ValuesEngine::run_part(std::span<const int> primitives, TensorValues& values, RandomKey key,
                            StepCounts& counts) {
  const Dataflow& dataflow = state_->dataflow;
  counts.layers.resize(dataflow.layers.size());
  std::set<TensorId> read;
  for (const int index : primitives) {
    for (const Access& input : dataflow.primitives[index].inputs) read.insert(input.tensor);
  }
  for (const TensorId id : read) state_->round_if_input(id, values, counts);
  for (const int index : primitives) state_->run_and_count(index, values, nullptr, key, counts);
}

void ValuesEngine::run_only(std::span<const int> primitives, TensorValues& values, RandomKey key) {
  for (const int index : primitives) state_->run(index, values, nullptr, key);
}

NumericCounts ValuesEngine::run_on(int primitive, std::span<float* const> inputs, float* output,
                                   RandomKey key) {
  const Primitive& chosen = state_->dataflow.primitives[primitive];
  ensure(chosen.inputs.size() == inputs.size() && chosen.outputs.size() == 1,
         "each operand has its memory");
  for (size_t i = 0; i < inputs.size(); ++i) state_->tensors[chosen.inputs[i].tensor] = inputs[i];
  state_->tensors[chosen.outputs[0].tensor] = output;
  return state_->run_bound(primitive, key);
}

}  // namespace wafersim
